import subprocess

import pytest

from benchlab.targets.scripts import script_source
from tests.support import ROOT, need_programs

SCRIPTS = sorted((ROOT / "remote").rglob("*.sh"))


def test_the_scripts_that_run_on_any_shell_pass_shellcheck():
    need_programs("shellcheck")
    others = [ROOT / name for name in ("run", ".ci/run", ".github/action/measure.sh")]
    done = subprocess.run(["shellcheck", *others, *SCRIPTS], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout


def as_bash_reads(text):
    return subprocess.check_output(["bash", "-c", f"whole() {{\n{text}\n}}; declare -f whole"])


@pytest.mark.parametrize("path", SCRIPTS, ids=lambda path: path.stem)
def test_a_script_loses_only_comments_and_indentation_on_its_way(path):
    sent = script_source(str(path.relative_to(ROOT / "remote").with_suffix("")))
    assert as_bash_reads(sent).split() == as_bash_reads(path.read_text()).split()
