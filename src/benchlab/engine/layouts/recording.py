"""Makes a build keep a record of each link command, with no change to what it builds."""

import hashlib
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from benchlab.paths import DATA, cache_folder

_STAND_INS = (
    "gcc/collect2",
    "go/toolexec",
    *(f"clang/{name}" for name in ("ld", "ld.bfd", "ld.gold", "ld.lld", "ld.mold")),
)
_CLOCK_SLACK = 2.0
"""A file's time can lag behind the clock by this many seconds."""
_GO_TIMEOUT = 30.0


def recording_variables(links: Path, environment: Mapping[str, str]) -> dict[str, str]:
    """The variables that make a build in this environment record its links in a new folder."""
    if sys.platform != "linux" or re.search(r"[\s:'\"]", str(cache_folder())):
        return {}  # The variables below cannot hold such a path.
    tools = _stand_ins()
    links.mkdir(parents=True, exist_ok=True)
    started = links / "started"
    started.touch()
    os.utime(started, (started.stat().st_mtime - _CLOCK_SLACK,) * 2)
    gcc = [f"{tools}/gcc", environment.get("COMPILER_PATH")]
    # A leading `#` keeps Clang from reporting the edit, and `+` adds an argument.
    clang = [environment.get("CCC_OVERRIDE_OPTIONS") or "#", f"+-B{tools}/clang"]
    variables = {
        "BENCHLAB_LINKS": str(links),
        "COMPILER_PATH": ":".join(filter(None, gcc)),
        "CCC_OVERRIDE_OPTIONS": " ".join(clang),
    }
    go_flags = _go_flags(environment)
    if go_flags is not None:
        variables["GOFLAGS"] = f"-toolexec={tools}/go/toolexec {go_flags}".strip()
    return variables


def _stand_ins() -> Path:
    """The folder of `remote/linker.sh` under each of its names.

    All builds share it, because ccache counts `COMPILER_PATH` as an input.
    """
    script = (DATA / "remote" / "linker.sh").read_bytes()
    tools = cache_folder() / "linkers" / hashlib.sha256(script).hexdigest()[:12]
    if not tools.exists():
        tools.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=tools.parent) as scratch:
            for name in _STAND_INS:
                path = Path(scratch, "tools", name)
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(script)
                path.chmod(0o755)
            with suppress(OSError):  # Another run was faster.
                Path(scratch, "tools").rename(tools)
    return tools


def _go_flags(environment: Mapping[str, str]) -> str | None:
    """The user's GOFLAGS, which may come from `go env -w`. None without a working Go."""
    go = shutil.which("go", path=environment.get("PATH"))
    if not go:
        return None
    with suppress(OSError, subprocess.SubprocessError):
        argv = [go, "env", "GOFLAGS"]
        done = subprocess.run(
            argv, cwd="/", env=environment, capture_output=True, timeout=_GO_TIMEOUT, check=True
        )
        return os.fsdecode(done.stdout).strip()
    return None
