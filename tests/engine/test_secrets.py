import pytest

from benchlab.masking.finding import is_secret_name
from tests.support import sampled, samples, suite_file, wait_until

SECRET = "it's-5ecret"


@pytest.mark.parametrize("name", ["API_TOKEN", "db_password", "AWS_SECRET_ACCESS_KEY", "apikey"])
def test_secret_names(name):
    assert is_secret_name(name)


@pytest.mark.parametrize(
    "name", ["MAX_TOKENS", "TOKENIZERS_PARALLELISM", "SORT_KEY", "PWD", "PATH"]
)
def test_harmless_names(name):
    assert not is_secret_name(name)


@pytest.mark.parametrize(
    "flags",
    [
        ["--env", f"API_TOKEN={SECRET}"],
        ["--set", f"token={SECRET}"],
        ["--versus", f"env.API_TOKEN={SECRET}"],
    ],
)
def test_a_secret_is_in_no_file_and_no_output(user, flags):
    top = "vars = { token = '' }\nenv = { DB_PASSWORD = 'other-5ecret' }"
    file = suite_file(user, top=top, a='echo "$API_TOKEN" {token} $DB_PASSWORD; false')
    commands = [
        ("bench.run", file, *flags, "--dry-run"),
        ("bench.run", file, *flags, "--out=run", "--log-level=debug"),
        ("results.report", "run"),
        ("results.export", "run", "--format=junit", "--out=run/junit.xml"),
    ]
    for words in commands:
        done = user(*words, status=None)
        assert done.status < 2
        assert "5ecret" not in done.out + done.err
    stored = [path for path in (user.folder / "run").rglob("*") if path.is_file()]
    assert [path for path in stored if b"5ecret" in path.read_bytes()] == []


def test_a_resume_takes_a_secret_from_the_environment(user):
    file = suite_file(user, a='sleep 0.1; test "$API_TOKEN" = abc')
    process = user.start("bench.run", file, "--env=API_TOKEN=abc", "--out=run", "--repeats=20")
    wait_until(lambda: sampled(user.folder / "run"), "a sample")
    process.terminate()
    process.wait()
    assert "Set the variable API_TOKEN" in user("bench.resume", "run", status=2).err
    user("bench.resume", "run", env={"API_TOKEN": "abc"})
    assert len(samples(user.cases("run")["a"])) == 20
    assert "TOKEN=abc" not in (user.folder / "run/journal.jsonl").read_text()
    assert user.record("run")["options"]["env"] == {"API_TOKEN": "***"}
