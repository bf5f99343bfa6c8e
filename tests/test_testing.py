import subprocess
import sys
import tempfile

import pytest

from benchlab.testing import assert_onednn_calls_paired
from tests.suites.mindspore.lines import PAIR, marker, printing
from tests.support import ROOT, is_alive, wait_until

USERS_TEST = """
import sys
from benchlab.suites.mindspore import _operators
from benchlab.testing import assert_onednn_calls_paired

def test_calls_end():
    command = [sys.executable, _operators.__file__, "graph", "1", "lrn"]
    assert assert_onednn_calls_paired(command) > 1
"""


def test_it_needs_only_the_standard_library():
    code = f"import sys; sys.path.insert(0, {str(ROOT / 'src')!r}); import benchlab.testing"
    assert subprocess.run([sys.executable, "-I", "-S", "-c", code]).returncode == 0


@pytest.mark.timeout(1800)
def test_a_users_test_passes_on_real_mindspore(user, mindspore):
    argv = [mindspore, "-m", "pytest", user.write("test_user.py", USERS_TEST)]
    done = subprocess.run(argv, cwd=user.folder, capture_output=True, text=True)
    assert "1 passed" in done.stdout, done.stdout


def test_an_existing_log_is_checked_as_it_is(user):
    assert (
        assert_onednn_calls_paired(
            log=user.write("a.log", "\n".join(PAIR)), thread_logs=user.folder
        )
        == 1
    )
    assert (user.folder / "onednn_dfx-7f01.log").exists()
    with pytest.raises(AssertionError, match="No call into oneDNN"):
        assert_onednn_calls_paired(log=user.write("empty.log", ""))


def test_the_temporary_log_stays_only_after_a_failure(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    assert assert_onednn_calls_paired([sys.executable, "-c", printing(PAIR)]) == 1
    assert not list(tmp_path.iterdir())
    with pytest.raises(AssertionError, match="exit status 3") as failure:
        assert_onednn_calls_paired([sys.executable, "-c", printing(PAIR, "sys.exit(3)")])
    (log,) = tmp_path.iterdir()
    assert str(log) in str(failure.value)


def test_a_hang_is_named_and_its_children_are_ended(tmp_path):
    script = f"echo '{marker('begin')}'; sleep 600 & echo $! > child; wait"
    with pytest.raises(
        AssertionError, match=r"(?s)deadline.*primitive::execute began and never ended"
    ):
        assert_onednn_calls_paired(
            ["sh", "-c", script], cwd=tmp_path, log=tmp_path / "new/a.log", timeout=2
        )
    wait_until(lambda: not is_alive(int((tmp_path / "child").read_text())), "the child to end")


def test_a_log_in_the_commands_place_is_refused():
    with pytest.raises(TypeError, match="log="):
        assert_onednn_calls_paired("a.log")
