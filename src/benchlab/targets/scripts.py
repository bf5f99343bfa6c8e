"""The shell scripts in `remote/`, as text for `Target.shell` and `Hop.call`."""

import shlex
from functools import cache

from benchlab.paths import DATA


@cache
def script_source(name: str) -> str:
    """The code of `remote/NAME.sh`, without comments and indentation.

    Over hdc and old adb, a script of more than about 2 KiB costs a transfer of its own.
    """
    code = []
    for line in (DATA / "remote" / f"{name}.sh").read_text().splitlines():
        stripped = line.partition(" # ")[0].strip()
        if stripped and not stripped.startswith("#"):
            code.append(f"{stripped}\n")
    return "".join(code)


def script_call(name: str, *arguments: object) -> str:
    """A script that runs `remote/NAME.sh` with these arguments."""
    return f"set -- {shlex.join(map(str, arguments))}\n{script_source(name)}"
