"""What every target does, whatever lies between it and this machine.

BENCHLAB_TEST_TARGETS names more targets, as in --on, such as a real device: `hdc:KEY,ssh:lab1+adb`.
"""

import hashlib
import os
import random
import shlex
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from benchlab.errors import BadInput, LabFault
from tests.support import wait_until
from tests.targets.places import EXTRA, PLACES, Bench, reach

pytestmark = pytest.mark.slow

HOSTILE = [
    *(
        "",
        " ",
        "a  b",
        "it's",
        '"quoted"',
        '"a";"b"',
        "$HOME",
        "${x:?}",
        "`id`",
        "$(id)",
        "; exit 9",
        "a|b&c>d",
        "*",
    ),
    *(
        "~",
        "#",
        "!!",
        "\\",
        "\\n",
        "-n",
        "--",
        "%s",
        "two\nlines\n",
        "\r\n",
        "\t",
        "é中🙂",
        "@ended command -",
        "@over",
    ),
]
NAMES = [
    "a b",
    "é中🙂",
    "it's",
    '"q"',
    "$HOME",
    "-rf",
    "a;b",
    "*",
    "back\\slash",
    "new\nline",
    "n" * 200,
]


@pytest.fixture(params=[*PLACES, *EXTRA])
def bench(request, tmp_path):
    with Bench(reach(request, request.param), tmp_path) as bench:
        yield bench


def test_statuses_and_signals(bench):
    assert [bench.sh(f"exit {status}").status for status in (0, 1, 7, 255)] == [0, 1, 7, 255]
    once_asleep = "{ until grep -q '^sleep' /proc/$$/cmdline; do :; done"
    for name in ("HUP", "INT", "QUIT", "KILL", "SEGV", "PIPE", "TERM"):
        # The signal comes from outside, because mksh handles some of its own.
        outcome = bench.sh(f"ulimit -c 0; {once_asleep}; kill -s {name} $$; }} & exec sleep 60")
        assert (outcome.status, outcome.timed_out) == (128 + signal.Signals[f"SIG{name}"], False), (
            name
        )
    assert bench.sh("kill -9 0").status == 137
    assert bench.run("no-such-program").status == 127
    bench.sh("echo true >plain")
    assert bench.run("./plain").status == 126
    assert bench.run("true", cwd="/no/such/folder").status == 127
    assert bench.sh("echo '[Fail]mine'; echo 'error: device offline' >&2; exit 1").status == 1


def test_arguments_and_variables_arrive_unchanged(bench):
    bench.run("printf", "%s\\0", *HOSTILE)
    assert bench.out == "".join(f"{word}\0" for word in HOSTILE).encode()
    env = {f"V{index}": word for index, word in enumerate(HOSTILE)}
    bench.sh('printf "%s\\0" ' + " ".join(f'"${name}"' for name in env), env=env)
    assert bench.out == "".join(f"{word}\0" for word in HOSTILE).encode()
    bench.run("env", env={"odd.name": "1", "UID": "7", "bl_start": "x", "HOME": None})
    assert {b"odd.name=1", b"UID=7", b"bl_start=x"} <= set(bench.out.splitlines())
    assert not [line for line in bench.out.splitlines() if line.startswith((b"HOME=", b"V1="))]
    bench.run("sh", "-c", 'echo "${#1}"', "sh", "'x" * 40_000)
    assert bench.out == b"80000\n"
    bench.run("printf", "%s", os.fsdecode(b"\xff\xfe"))
    assert bench.out == b"\xff\xfe"


def test_streams_stay_apart_and_binary(bench):
    data = bytes(range(256)) * 3 + b"\r\n\n\r"
    bench.target.put({f"{bench.target.workdir}/data": bench.write("data", data)})
    bench.sh("cat data; printf 'no end' >&2")
    assert (bench.out, bench.err) == (data, b"no end")
    assert bench.run("cat").status == 0, "standard input is empty"
    assert (bench.out, bench.err) == (b"", b"")


def test_100_mb_of_output(bench):
    block = random.Random(1).randbytes(1_000_000)
    bench.target.put({f"{bench.target.workdir}/block": bench.write("block", block)})
    assert bench.sh(f"cat {'block ' * 3} >&2; cat {'block ' * 100}", timeout=300).status == 0
    assert bench.err == block * 3
    assert hashlib.md5(bench.out).digest() == hashlib.md5(block * 100).digest()
    bench.stdout.unlink()


def test_time_deadlines_and_leftovers(bench):
    tick, began = bench.target.facts()["clock_resolution"], time.monotonic()
    outcome = bench.run("sleep", "0.2")
    assert 0.19 <= outcome.wall_time <= time.monotonic() - began + tick
    assert bench.sh("sleep 7001 & echo started").status == 0
    wait_until(lambda: not bench.sleepers(7001), "the group to end with its command")
    outcome = bench.sh(
        "trap '' TERM; echo before; setsid sleep 7002 & sleep 7002 | sleep 7002", timeout=1
    )
    assert (outcome.timed_out, bench.out) == (True, b"before\n")
    wait_until(lambda: not bench.sleepers(7002), "the deadline to end everything")
    assert bench.run("sleep", "7003", timeout=0.001).timed_out
    assert not bench.run("true").timed_out


def test_daemons_end_with_their_command_or_their_scope(bench):
    def start(seconds, prefix="", **options):
        """Start a daemon that forks twice, leaves its session, and writes late."""
        daemon = f"echo $$ >{seconds}.pid; sleep 0.3; echo late; exec sleep {seconds}"
        wait = f"until [ -s {seconds}.pid ]; do :; done"
        return bench.sh(f"({prefix} setsid /bin/sh -c '{daemon}' &); {wait}", **options)

    def lives(seconds):
        stat = f"cat /proc/$(cat {bench.target.workdir}/{seconds}.pid)/stat 2>/dev/null; :"
        return bench.target.shell(stat).rpartition(") ")[2][:1] not in ("", "Z")

    assert not bench.sh("sleep 7010 & true").warnings
    assert start(7011, scope="case").left_running
    assert start(7012, 'env -i "PATH=$PATH"', scope="run").left_running
    for seconds, prefix in ((7013, ""), (7014, 'env -i "PATH=$PATH"')):
        outcome = start(seconds, prefix)
        assert not lives(seconds)
        assert "were killed when it ended" in outcome.warnings[0]
    bench.run("sleep", "0.5")
    assert bench.out == b"", "late output belongs to no other command"
    assert (lives(7011), lives(7012)) == (True, True)
    assert bench.target.end_scope("case")
    assert (lives(7011), lives(7012)) == (False, True)
    assert not bench.run("true", scope="quiet").left_running
    assert not bench.target.end_scope("quiet")
    assert bench.sh("setsid sleep 7015 & sleep 7015", scope="case", timeout=1).timed_out
    assert not bench.sleepers(7015)


def test_files_keep_their_names_content_and_exec_bits(bench):
    target = bench.target
    for name in NAMES:
        bench.write(f"a tree/{name}/{name}", name.encode())
    bench.write("a tree/empty file", b"")
    bench.write("a tree/large", random.Random(2).randbytes(1_500_000))
    bench.write("a tree/tool é", b"#!/bin/sh\necho ran\n").chmod(0o755)
    tree = bench.folder / "a tree"
    (tree / "nothing").mkdir()
    there = f"{target.workdir}/new parent/copy é"
    for _ in range(2):  # adb and hdc nest a folder that is sent twice.
        target.put({there: tree})
    assert bench.run(f"{there}/tool é").status == 0
    assert bench.run(f"{there}/large").status == 126
    target.get(there, bench.folder / "back" / "tree")
    assert contents(bench.folder / "back" / "tree") == contents(tree)
    target.get(f"{there}/tool é", bench.folder / "one" / "tool")
    assert contents(bench.folder / "one") == {"tool": (b"#!/bin/sh\necho ran\n", True)}
    target.put({f"{there}/tool é": tree / "empty file"})
    assert bench.run(f"{there}/tool é").status == 126
    with pytest.raises(FileNotFoundError):
        target.get(f"{there}/absent", bench.folder / "absent")
    staged = target.stage(tree)
    assert staged.endswith("/a tree")
    bench.run("./tool é", cwd=staged)
    assert bench.out == b"ran\n"


def contents(folder):
    files = {
        path: path.is_file() and (path.read_bytes(), os.access(path, os.X_OK))
        for path in folder.rglob("*")
    }
    return {str(path.relative_to(folder)): value for path, value in files.items()}


def test_cpus_and_facts(bench):
    def allowed(**options):
        bench.run("grep", "Cpus_allowed_list", "/proc/self/status", **options)
        return bench.out.split()[-1].decode()

    everything = allowed()
    last = int(everything.replace("-", ",").split(",")[-1])
    assert allowed(cpus=[last]) == str(last)
    assert allowed() == everything
    with pytest.raises(BadInput, match="no usable CPU 63"):
        bench.run("true", cpus=[last, 63])
    assert {
        "cpu",
        "cpu_count",
        "kernel",
        "machine",
        "clock",
        "clock_resolution",
    } <= bench.target.facts().keys()


def test_scripts_run_beside_a_command_and_after_an_abort(bench):
    target = bench.target
    with pytest.raises(LabFault, match="the reason"):
        target.shell("echo the reason >&2; exit 3")
    with pytest.raises(LabFault, match="did not end within"):
        target.shell("sleep 7004", timeout=0.2)
    with ThreadPoolExecutor() as threads:
        running = threads.submit(bench.run, "sleep", "7005", timeout=120)
        wait_until(lambda: bench.sleepers(7005), "the command")
        assert list(threads.map(target.shell, ["echo 1", "echo 2", "echo é"])) == [
            "1\n",
            "2\n",
            "é\n",
        ]
        threading.Thread(target=target.abort).start()
        with pytest.raises(LabFault):
            running.result(60)
    wait_until(lambda: not bench.sleepers(7005), "the abort to end the command")


def test_the_work_folder_is_private_and_goes_with_all_processes(bench):
    target = bench.target
    bench.sh("ls -ld . | cut -c1-10; pwd; ls -A")
    assert bench.out.decode() == f"drwx------\n{target.workdir}\n"
    bench.sh("mkdir locked; touch locked/file; chmod 500 locked")
    bench.sh("setsid /bin/sh -c 'exec sleep 7006' &", scope="run")
    wait_until(lambda: bench.sleepers(7006), "a process that left its group")
    first = target.workdir
    target.close()
    target.close()
    with Bench(bench.on, bench.folder / "second") as second:
        assert second.target.shell(f"[ -e {shlex.quote(first)} ] || echo gone") == "gone\n"
        assert not second.sleepers(7006, token=target.settings.token)
    target.open()
    bench.run("ls", "-A")
    assert bench.out == b""


def test_links_in_a_folder_are_followed_unless_they_dangle_or_circle(bench):
    bench.write("outside/file", b"far")
    folder = bench.write("data/own", b"near").parent
    for name, place in {
        "file": "../outside/file",
        "folder": "../outside",
        "circle": ".",
        "dangling": "no",
    }.items():
        (folder / name).symlink_to(place)
    bench.target.put({f"{bench.target.workdir}/data": folder})
    bench.sh("cd data; echo *; cat own file folder/file")
    assert bench.out == b"file folder own\nnearfarfar"
