import subprocess

from tests.support import ROOT, need_programs


def test_the_scripts_that_run_on_any_shell_pass_shellcheck():
    need_programs("shellcheck")
    done = subprocess.run(
        ["shellcheck", ROOT / "run", *(ROOT / "remote").glob("*.sh")],
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout
