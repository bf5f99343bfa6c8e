"""No file or output of a task holds a secret, and runs still resume. All tokens are made up."""

import json
import shutil
import subprocess

import pytest

from tests.support import sampled, samples, suite_file, wait_until

SECRET = "it's-5ecret"


def holders(*folders):
    """The files whose name or content has the word that all secrets here share."""
    paths = [path for folder in folders for path in folder.rglob("*") if path.is_file()]
    return [path for path in paths if b"5ecret" in path.name.encode() + path.read_bytes()]


def quietly(user, *words, **options):
    done = user(*words, **options)
    assert "5ecret" not in done.out + done.err
    return done


def interrupted(user, *words, **options):
    process = user.start(*words, "--out=run", "--repeats=12", **options)
    wait_until(lambda: sampled(user.folder / "run"), "a sample")
    process.terminate()
    process.communicate()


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
        assert quietly(user, *words, status=None).status < 2
    assert not holders(user.folder / "run")


def test_a_resume_takes_a_secret_from_the_environment(user):
    file = suite_file(user, a='sleep 0.1; test "$API_TOKEN" = abc')
    interrupted(user, "bench.run", file, "--env=API_TOKEN=abc")
    assert "Set the variable API_TOKEN" in user("bench.resume", "run", status=2).err
    user("bench.resume", "run", env={"API_TOKEN": "abc"})
    assert len(samples(user.cases("run")["a"])) == 12
    assert "TOKEN=abc" not in (user.folder / "run/journal.jsonl").read_text()
    assert user.record("run")["options"]["env"] == {"API_TOKEN": "***"}


def test_cases_that_differ_only_in_a_secret_stay_two_through_a_resume(user):
    user.write("tool", '#!/bin/sh\nsleep 0.05; echo "$@" >>calls\n', executable=True)
    line = "./tool {token} hf-5ecret"
    env = {"HF_TOKEN": "hf-5ecret"}
    interrupted(user, "bench.cmd", line, "--scan=token=a-5ecret,b-5ecret", "--warmup=0", env=env)
    refusal = user("bench.resume", "run", status=2, env=env).err
    assert "Set the variable token and token_2" in refusal
    quietly(user, "bench.resume", "run", env=env | {"token": "a-5ecret", "token_2": "b-5ecret"})
    cases = user.record("run")["cases"]
    assert cases[0]["name"] == "./tool ***{token} ***{HF_TOKEN}"
    assert [case["params"] for case in cases] == [
        {"token": "***{token}"},
        {"token": "***{token_2}"},
    ]
    assert [len(samples(case)) for case in cases] == [12, 12]
    calls = set((user.folder / "calls").read_text().splitlines())
    assert calls == {"a-5ecret hf-5ecret", "b-5ecret hf-5ecret"}
    assert not holders(user.folder / "run")


def test_a_metric_is_read_from_the_true_output(user):
    metric = "metrics.n = { pattern = 'n=(\\d+)', unit = 'B', primary = true }"
    file = user.write("s.toml", f"[[cases]]\nname = 'a'\ncommand = 'echo n=1234567'\n{metric}")
    user("bench.run", file, "--repeats=1", env={"PIN_TOKEN": "1234567"})
    case = user.cases()["a"]
    assert samples(case, "n") == [1234567]
    assert (user.latest() / case["logs"][0]).read_text() == "n=*******\n"


def test_the_line_that_reproduces_a_failure_works(user):
    user.write("tool", '#!/bin/sh\necho "$1 $API_TOKEN"; exit 1\n', executable=True)
    env = {"HF_TOKEN": "hf-5ecret"}
    quietly(user, "bench.cmd", "./tool hf-5ecret", f"--env=API_TOKEN={SECRET}", env=env, status=1)
    (case,) = user.record()["cases"]
    assert case["tail"] == "********* ***********"
    argv = ["/bin/sh", "-c", case["reproduce"]]
    assert "API_TOKEN" in subprocess.run(argv, env=env, capture_output=True, text=True).stderr
    again = subprocess.run(argv, env=env | {"API_TOKEN": SECRET}, capture_output=True, text=True)
    assert again.stdout == f"hf-5ecret {SECRET}\n"


def test_logs_of_services_and_daemons_artifacts_and_the_work_folder_are_masked(user):
    file = user.write(
        "s.toml",
        """
        setup = "setsid sh -c 'echo up; until [ -f go ]; do sleep 0.02; done; echo $API_TOKEN; touch said; sleep 60' & sleep 0.2"
        [services.db]
        command = "sh -c 'echo password $API_TOKEN; until [ -f done ]; do sleep 0.02; done'"
        [[cases]]
        name = "a"
        command = "touch go; until [ -f said ]; do sleep 0.02; done; env >$API_TOKEN.txt; touch done; sleep 1"
        artifacts = ["*.txt"]
        """,
    )
    quietly(user, "bench.run", file, "--out=run", env={"API_TOKEN": "fake-5ecret"}, status=1)
    logs = user.folder / "run/logs/a"
    assert (logs / "prepare.setup.out").read_text() == "up\n***********\n"
    assert (logs / "warmup-0.db.log").read_text() == "password ***********\n"
    assert len(list(logs.glob("artifacts/*.txt"))) == 1
    assert (user.folder / "run/work/done").exists()
    assert not holders(user.folder / "run")


def test_a_kill_leaves_no_secret(user):
    temporary = user.folder / "tmp"
    temporary.mkdir()
    top = "setup = 'echo $API_TOKEN'\nservices.db.command = 'echo $API_TOKEN; sleep 60'"
    file = suite_file(user, top=top, a=f"echo $API_TOKEN; touch {user.folder}/printed; sleep 60")
    env = {"API_TOKEN": SECRET, "TMPDIR": temporary}
    process = user.start("bench.run", file, "--out=run", env=env)
    wait_until((user.folder / "printed").exists, "the command")
    assert not holders(user.folder / "run")
    process.kill()
    wait_until(lambda: not list(temporary.iterdir()), "the removal of the true output")


def test_a_remote_targets_own_secret_is_masked(user, sshd):
    sshd.export(HOST_TOKEN="host-5ecret")
    line = "echo $HOST_TOKEN hf-5ecret; false"
    quietly(user, "bench.cmd", line, "--on", sshd.on, env={"HF_TOKEN": "hf-5ecret"}, status=1)
    assert user.record()["cases"][0]["tail"] == "*********** *********"
    assert not holders(user.folder / "results")


def test_a_diff_shares_no_secret_of_its_build_or_task(user, monkeypatch):
    user.write("repo/tool", "#!/bin/sh\n", executable=True)
    git = ["git", "-C", user.folder / "repo", "-c", "user.name=t", "-c", "user.email=t@t.invalid"]
    for words in (["init"], ["add", "."], ["commit", "-m", "Add the tool"]):
        subprocess.run([*git, *words], check=True, capture_output=True)
    monkeypatch.setenv("BENCHLAB_CACHE", str(user.folder / "cache"))
    build = "NPM_TOKEN=npm-5ecret env; echo https://ci:url-5ecret@example.invalid/x"
    task = "bench.cmd 'API_TOKEN=a-5ecret ./tool' --repeats 5 --env DB=pg://u:db-5ecret@db.invalid"
    flags = ["--repo=repo", "--build", build, "--task", task]
    env = {"PIP_PASSWORD": "pip-5ecret"}
    done = quietly(user, "bench.diff", "HEAD", *flags, env=env, status=None)
    assert done.status != 2, done.err
    quietly(user, "results.push", "pushed")
    quietly(user, "results.site", "--out=site")
    assert "NPM_TOKEN=*" in next(user.latest().glob("builds/*.log")).read_text()
    assert not holders(*(user.folder / name for name in ("results", "pushed", "site")))


@pytest.mark.parametrize(
    "words",
    [
        ["results.push", "file://ci:url-5ecret@/hub.git#runs"],
        ["results.pull", "git:file://ci:url-5ecret@/nowhere.git"],
        ["bench.cmd", "true", "--evn=API_TOKEN=env-5ecret"],
        ["bench.cmd", "true", "--repeats", "hf-5ecret"],
    ],
)
def test_an_error_holds_no_secret(user, words):
    (user.folder / "results").mkdir()
    assert "***" in quietly(user, *words, env={"HF_TOKEN": "hf-5ecret"}, status=2).err


def as_release_2_stored_it(folder):
    """Put the secret back into a run's files, and remove the mark of a masked record."""
    for path in folder.glob("*.json*"):
        text = path.read_text().replace("***{API_TOKEN}", "old-5ecret")
        path.write_text(text.replace('"masked":', '"unknown":'))


def test_an_old_run_with_a_secret_resumes_as_one_case(user):
    interrupted(user, "bench.cmd", "API_TOKEN=old-5ecret sleep 0.1")
    as_release_2_stored_it(user.folder / "run")
    quietly(user, "bench.resume", "run")
    (case,) = user.record("run")["cases"]
    assert len(samples(case)) == 12
    assert not holders(user.folder / "run")


def test_what_is_shared_of_an_old_run_is_masked(user):
    flags = ["--versus=env.A=1", "--setup=API_TOKEN=old-5ecret true", "--repeats=5"]
    user("bench.cmd", "true old-5ecret", *flags, status=None)
    as_release_2_stored_it(user.latest())
    shutil.rmtree(user.folder / "results/.index", ignore_errors=True)
    quietly(user, "results.push", "shared/pushed")
    quietly(user, "results.site", "--out=shared/site")
    quietly(user, "results.report", "latest", "--out=shared/report.html")
    quietly(user, "results.compare", "latest", "--format=json", status=None)
    assert not holders(user.folder / "shared", user.folder / "results/.index")


def test_an_imported_report_is_masked(user):
    result = {"command": "tool --token cli-5ecret", "times": [1.0, 1.1], "mean": 1.05}
    user.write("hyperfine.json", json.dumps({"results": [result]}))
    quietly(user, "results.import", "hyperfine.json")
    assert list(user.cases()) == ["tool --token ***{token}"]
    assert not holders(user.folder / "results")
