"""Small programs with a function whose work a test can change."""

import shutil
import subprocess
from pathlib import Path

from tests.support import need_programs

FOLDER = Path(__file__).parent


def build(user, source, *flags, encode_steps=30_000_000):
    """Build `work` in the user's folder."""
    shutil.copy(FOLDER / source, user.folder)
    if source.endswith(".go"):
        argv = ["go", "test", "-c", "-o", "work", source]
    else:
        compiler = "gcc" if source.endswith(".c") else "g++"
        argv = [compiler, "-O1", f"-DENCODE_STEPS={encode_steps}", source, "-o", "work", *flags]
    need_programs(argv[0])
    subprocess.run(argv, cwd=user.folder, check=True)


def path_without(user, *programs):
    """A PATH on which these programs fail, as if they were not installed."""
    for name in programs:
        user.write(f"absent/{name}", "#!/bin/sh\nexit 127\n", executable=True)
    return {"PATH": f"{user.folder / 'absent'}:/usr/bin:/bin"}
