"""The keys of a suite file that surround its commands: services, before_each, teardown and more."""

import signal
import sys

import pytest

from tests.support import (
    ONE_ROUND,
    is_alive,
    need_programs,
    sampled,
    samples,
    suite_file,
    wait_until,
)

NUMBER = "metrics.n.pattern = '\\d+'\nwarmup = 0\n"

# The socket has one name on both sides, as a port would.
SERVER = """
echo $$ >>"$2/pids"
[ ! -e "$2/socket" ] || { echo "address in use"; exit 1; }
trap 'rm "$2/socket"; exit' TERM
sleep 0.1
echo "$1" >"$2/socket"
while :; do sleep 0.05; done
"""
SERVED = f"""
{NUMBER}
files = ["server.sh"]
vars = {{ answer = 1, there = "" }}
teardown = "touch {{there}}/torn-down"
[services.db]
command = "sh server.sh {{answer}} {{there}}"
ready = "test -s {{there}}/socket"
[[cases]]
name = "ask"
command = "cat {{there}}/socket"
"""


def place(user, request, rig):
    """The flags for a target, and a folder there as this machine sees it."""
    user.write("server.sh", SERVER)
    if rig == "local":
        return [f"--set=there={user.folder}"], user.folder
    machine = request.getfixturevalue(rig)
    if rig == "sshd":
        return ["--on", machine.on, f"--set=there={machine.tmp}"], machine.tmp
    return ["--on", machine.on, "--set=there=/data/local/tmp"], machine.path("/data/local/tmp")


@pytest.mark.parametrize("rig", ["local", "sshd", "adbd"])
def test_each_side_meets_its_own_service(user, request, rig):
    flags, there = place(user, request, rig)
    user("bench.run", user.write("suite.toml", SERVED), *flags, "--versus=answer=2", *ONE_ROUND)
    assert [samples(case, "n") for case in user.record()["cases"]] == [[1], [2]]
    assert not (there / "socket").exists()
    assert (there / "torn-down").exists()


@pytest.mark.parametrize("rig", ["local", "sshd"])
@pytest.mark.parametrize("pool", [False, True])
def test_ctrl_c_stops_the_service_and_runs_the_teardown(user, request, rig, pool):
    flags, there = place(user, request, rig)
    if pool:
        on = flags[1] if rig == "sshd" else "local"
        flags = [*flags, "--on", f"{on},{on}"]
    text = SERVED.replace('"cat {there}/socket"', '"touch {there}/began; sleep 300"')
    process = user.start("bench.run", user.write("suite.toml", text), *flags)
    wait_until((there / "began").exists, "the sample to begin")
    process.send_signal(signal.SIGINT)
    assert process.wait() == 130
    assert (there / "torn-down").exists()
    assert not (there / "socket").exists()
    if rig == "local":
        assert not any(map(is_alive, (there / "pids").read_text().split()))


def test_outside_an_a_b_run_a_service_starts_once(user, request):
    flags, there = place(user, request, "local")
    user("bench.run", user.write("suite.toml", SERVED), *flags, "--repeats=3")
    assert len((there / "pids").read_text().split()) == 1


@pytest.mark.parametrize(
    ("service", "message"),
    [
        (
            "command = 'echo no memory; exit 7'\nready = 'false'",
            "exit status 7. Its log ends with:\nno memory",
        ),
        ("command = 'until [ -e go ]; do sleep 0.01; done; exit 9'", "ended with exit status 9"),
        ("command = 'sleep 300'\nready = 'false'\ntimeout = 0.5", "not ready within 0.5 s"),
    ],
)
def test_a_service_that_dies_or_is_never_ready_fails_its_cases(user, service, message):
    wait = "touch go; until [ -s .services/0.status ]; do sleep 0.01; done"
    user("bench.run", suite_file(user, top=f"[services.db]\n{service}", a=wait), status=1)
    assert message in user.cases()["a"]["message"]
    assert samples(user.cases()["a"]) == []


def test_a_server_that_already_answers_fails_the_case(user):
    top = "[services.db]\ncommand = 'sleep 300'\nready = 'test -d /'"
    user("bench.run", suite_file(user, top=top, a="true"), "--repeats=1", status=1)
    assert "another server holds its port" in user.cases()["a"]["message"]


def test_the_redis_example_compares_two_settings(user):
    need_programs("redis-server", "redis-benchmark")
    flags = ["--versus=append=yes", "--set=requests=500", *ONE_ROUND]
    user("bench.run", "examples/redis.toml", *flags)
    assert [len(samples(case, "throughput")) for case in user.record()["cases"]] == [1] * 4


STEPS = f"""
{NUMBER}
vars = {{ here = "", words = ["a b", "c"], none = [] }}
setup = "mkdir -p sub/deep"
cwd = "sub"
before_each = "echo >>count; sleep 0.3"
teardown = ["false", "echo file >>{{here}}/ended"]

[[cases]]
name = "count"
command = "wc -l <count | tee deep/out.txt 'top one.log'"
pipefail = true
before_each = "echo >>count"
artifacts = ["**/*.txt", "top *.log", "absent"]

[[cases]]
name = "words"
command = "sh -c 'echo $#' sh {{words}} {{none}} '{{words}}'"
setup = "true"

[[cases]]
name = "fails"
command = "false"
setup = "true"
teardown = "echo case >>{{here}}/ended"
"""


def test_steps_around_the_samples(user):
    file = user.write("suite.toml", STEPS)
    user("bench.run", file, "--repeats=2", f"--set=here={user.folder}", status=1)
    cases = user.cases()
    assert samples(cases["count"], "n") == [2, 4]
    assert min(samples(cases["count"])) < 0.3
    assert samples(cases["words"], "n") == [3, 3]
    assert (user.folder / "ended").read_text() == "case\nfile\n"
    artifacts = user.latest() / "logs/count/artifacts"
    assert [(artifacts / name).read_text() for name in ("deep/out.txt", "top one.log")] == [
        "4\n"
    ] * 2
    warnings = " ".join(user.record()["warnings"])
    assert "nothing matches absent" in warnings
    assert "A teardown failed" in warnings


def test_a_list_var_is_set_as_in_a_shell(user):
    file = suite_file(user, top=f"{NUMBER}vars.v = []", a="sh -c 'echo $#' sh {v}")
    user("bench.run", file, "--repeats=1", "--set", "v=-O2 'a b' $(c)")
    assert samples(user.cases()["a"], "n") == [3]


def test_a_failed_import_names_the_key_for_the_callers_python(user):
    env = {"PATH": f"{sys.prefix}/bin:/usr/bin:/bin"}
    user("bench.run", suite_file(user, a="python -c 'import pytest'"), env=env, status=1)
    assert 'python = "caller"' in user.cases()["a"]["message"]
    file = suite_file(user, top='python = "caller"', a="python -c 'import pytest'")
    user("bench.run", file, "--repeats=1", "--warmup=0", env=env)
    assert sampled(user.latest())
