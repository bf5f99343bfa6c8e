"""The tracer of local commands, and the footprint that is made of its log."""

import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from benchlab.engine.footprints.footprint import Footprint
from benchlab.targets.base import Command, Settings
from benchlab.targets.local import LocalTarget
from tests.support import ROOT, need, need_programs, need_root, wait_until


@pytest.fixture
def target(tmp_path):
    need(sys.platform == "linux", "tracing needs Linux")
    target = LocalTarget("local", Settings(f"trace-{os.getpid()}", tmp_path / "work"))
    target.open()
    yield target
    target.close()


def trace(target, line, scope=None):
    folder = Path(target.workdir)
    target.begin_trace(thorough=True)
    outcome = target.run(
        Command(["sh", "-c", line], 60, scope=scope), folder / "../out", folder / "../err"
    )
    footprint = Footprint(target.workdir)
    footprint.add([], target.end_trace())
    return outcome, footprint


def names(paths, target):
    return {os.path.relpath(path, target.workdir) for path in paths if target.workdir + "/" in path}


@pytest.mark.parametrize("scope", [None, "may leave a daemon"])
def test_what_is_run_loaded_read_and_made_is_told_apart(target, scope):
    need_programs("cc")
    sources = """
        echo 'int f(void) { return 0; }' | cc -shared -fPIC -xc -o libf.so -
        echo 'int f(void); int main(void) { return f(); }' | cc -xc -o tool - -L. -lf -Wl,-rpath,$PWD
        printf '#include <fcntl.h>\\nint main(void) { return open("only static", 0) < 0; }' | cc -static -xc -o static -
        mkdir folder; touch 'only static' folder/data marker module.py unused; ln -s folder/data link
        python3 -m compileall -q module.py
    """
    subprocess.run(["sh", "-ec", sources], cwd=target.workdir, check=True)
    line = f"""./tool && ./static && cat link >new && mv new moved && cat moved && ls folder
        test -e marker && {sys.executable} -S -c 'import module' && exit 7"""
    outcome, footprint = trace(target, line, scope)
    assert outcome.status == 7
    assert names(footprint.programs, target) == {"tool", "libf.so", "static"}
    read = names(footprint.inputs.keys() - footprint.programs, target)
    assert read == {"only static", "folder/data", "module.py"}
    assert names(footprint.made, target) == {"new", "moved"}
    assert names(footprint.listed, target) == {"folder"}
    assert names(footprint.links, target) == {"link"}
    assert "marker" in names(footprint.looked_at, target)
    assert not footprint.unseen


def test_a_server_is_seen_only_if_the_launch_started_it(target):
    client = f"{sys.executable} -Sc 'import socket; %s; socket.create_connection(address)'"
    own = 'server = socket.create_server(("127.0.0.1", 0)); address = server.getsockname()'
    assert not trace(target, client % own)[1].unseen
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = server.getsockname()[1]
        outcome, footprint = trace(target, client % f'address = "127.0.0.1", {port}')
    assert outcome.status == 0
    assert f"did not start (port {port})" in footprint.unseen


def test_a_daemon_is_let_go_when_the_trace_ends(target):
    trace(target, "setsid sh -c 'echo $$ >pid; while sleep 0.05; do :; done' &", "daemon")
    file = Path(target.workdir, "pid")
    status = Path("/proc", wait_until(lambda: file.exists() and file.read_text().strip(), "it"))
    wait_until(lambda: "TracerPid:\t0\n" in (status / "status").read_text(), "its release")
    assert target.end_scope("daemon")
    assert not status.exists()


def test_tracing_needs_no_privilege(tmp_path):
    need_root("dropping privileges")
    code = f"""
import os, pathlib, tempfile
from benchlab.targets.base import Command, Settings
from benchlab.targets.local import LocalTarget
folder = pathlib.Path({str(tmp_path)!r})
target = LocalTarget("local", Settings("unprivileged", folder / "work"))
target.open()
target.begin_trace(thorough=True)
target.run(Command(["cat", {str(ROOT / "README.md")!r}], 60), folder / "out", folder / "err")
print(*(access.path for access in target.end_trace()))
target.close()
"""
    need_programs("setpriv")
    argv = ["setpriv", "--bounding-set=-all", "--inh-caps=-all", sys.executable, "-c", code]
    assert str(ROOT / "README.md") in subprocess.check_output(argv, text=True)
