import pytest

from benchlab.suites.custom import metrics, output
from tests.support import suite_file


def digest(folder, text, paths=()):
    (folder / "log.out").write_text(text)
    size = metrics.Pattern("size", metrics.compile_pattern(r"size=(\d+)"), "B", "lower", last=False)
    return output.digests([str(folder / "log.out")], paths, [size])["stdout"]


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("sum 42 in 980 ms", "sum 42 in 1.17s"),
        ("real\t0m0.5s", "real\t1m2.0s"),
        ("|   9.1 MB/s | ok", "| 119.1 MB/s | ok"),
        ("2026-01-02T03:04:05.6Z done", "2026-01-03T13:14:15.7Z done"),
        ("[09:59:59] done", "[10:00:00] done"),
        ("size=10 ok", "size=200 ok"),
    ],
)
def test_timings_and_readings_are_no_part_of_the_output(tmp_path, one, other):
    assert digest(tmp_path, one) == digest(tmp_path, other)
    assert digest(tmp_path, f"{one} 1 sample") != digest(tmp_path, f"{other} 2 sample")


def test_own_paths_are_left_out_of_long_output_too(tmp_path):
    lines = "".join(f"ROOT/file-{number}\n" for number in range(100_000))
    one, other = (
        digest(tmp_path, lines.replace("ROOT", root), [root]) for root in ("/old", "/far/longer")
    )
    assert one == other != digest(tmp_path, lines.replace("ROOT", "/old") + "x", ["/old"])


def test_a_run_keeps_digests_and_checks_what_is_expected(user):
    cases = {"secret": "echo ok $API_TOKEN", "random": "echo ok $$", "wrong": "echo error"}
    own = "[[cases]]\nname = 'own'\ncommand = 'echo {n} >&2'\nexpect = '^{n}$'\nmatrix.n = ['a+b']"
    path = suite_file(user, top="python = 'caller'\nexpect = '^ok'", **cases)
    path.write_text(path.read_text() + own)
    user("bench.run", path, "--repeats", 2, env={"API_TOKEN": "hunter2-hunter2"}, status=1)
    found = user.cases()
    assert [case["status"] for case in found.values()] == ["passed", "passed", "failed", "passed"]
    assert "lacks what `expect` asks for: ^ok" in found["wrong"]["message"]
    assert found["random"]["output"] == {"stdout": "varies", "stderr": ""}
    assert found["secret"]["output"]["stdout"] == digest(user.folder, f"ok {'*' * 15}\n")
