"""Tasks that list, build and use the toolchain images."""

import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from benchlab.engine.flags import FORMAT
from benchlab.errors import BadInput, CheckFailed, LabFault
from benchlab.options import Option, Values, cpu_list, path, seconds, switch
from benchlab.tasks.output import print_json, print_lines
from benchlab.tasks.status import OK, say
from benchlab.tasks.task import Task

if TYPE_CHECKING:
    from benchlab.targets.hops.docker.build import Builder
    from benchlab.targets.hops.docker.daemon import Image
    from benchlab.targets.hops.docker.toolchains import Toolchain


def _release(text: str) -> str:
    if not re.fullmatch(r"[a-z]{1,30}", word := text.strip().lower()):
        raise ValueError("the code name of a Debian release, such as trixie")
    return word


@contextmanager
def _builder(values: Values) -> Iterator["Builder"]:
    from benchlab.lab.containers import daemon_on
    from benchlab.targets.hops.docker.build import Builder

    with daemon_on(values["on"], say) as daemon:
        yield Builder(daemon, say, Path(values["ca_bundle"]) if values.get("ca_bundle") else None)


def _list(values: Values) -> int:
    from benchlab.report.table import print_table
    from benchlab.targets.hops.docker.toolchains import all_toolchains

    toolchains = all_toolchains().values()
    try:
        with _builder(values) as builder:
            rows = [_row(toolchain, *toolchain.state(builder.daemon)) for toolchain in toolchains]
    except LabFault as error:
        say(f"warning: {error}")
        rows = [_row(toolchain, "unknown", None) for toolchain in toolchains]
    if values["format"] == "json":
        print_json(rows)
    else:
        print_table(
            ["name", "state", "image", "size", "summary"], list(map(_cells, rows)), right=["size"]
        )
    return OK


def _row(toolchain: "Toolchain", state: str, image: "Image | None") -> dict[str, Any]:
    own = {"name": toolchain.name, "summary": toolchain.summary, "folder": str(toolchain.folder)}
    return own | {"state": state, "image_id": image and image.id, "size": image and image.size}


def _cells(row: dict[str, Any]) -> list[str]:
    image = [row["image_id"][7:19], f"{row['size'] / 1e6:,.0f} MB"] if row["image_id"] else ["", ""]
    return [row["name"], row["state"], *image, row["summary"]]


def _base(values: Values) -> int:
    with _builder(values) as builder:
        image = builder.base(values["release"], force=values["force"], mirror=values["mirror"])
    print_lines([f"{image.name} is ready: {image.id}"])
    return OK


def _build(values: Values) -> int:
    from benchlab.targets.hops.docker.toolchains import find_toolchain

    toolchains = [find_toolchain(name) for name in values["name"]]
    with _builder(values) as builder:
        for toolchain in toolchains:
            image = builder.toolchain(toolchain, force=values["force"], base=values["base"])
            print_lines([f"{toolchain.name} is ready: {image.id}"])
    return OK


def _run(values: Values) -> int:
    import shlex

    from benchlab.lab.containers import run_here

    if not (words := values["command"] + values["rest"]):
        raise BadInput(
            f"toolchain.run needs a command, as in `toolchain.run {values['name']} -- make -j4`."
        )
    script = words[0] if len(words) == 1 else shlex.join(words)
    options = {"mounts": values["mount"], "devices": values["device"]} | {
        k: values[k] for k in ("network", "cpus")
    }
    streams = sys.stdout.buffer, sys.stderr.buffer
    if status := run_here(
        values["name"], script, values["env"], options, values["timeout"], streams, say
    ):
        raise CheckFailed(f"The command ended with exit status {status}.")
    return OK


_NAME = Option("name", "The toolchain, or any image.", positional=True)
_ON = Option(
    "on", "The host of the Docker engine, such as ssh:lab1. Default: local.", metavar="TARGET"
)
_FORCE = Option("force", "Make it afresh even if it is up to date.", switch)
_CA_BUNDLE = Option(
    "ca-bundle", "More certificate authorities to trust, in PEM form.", path, metavar="FILE"
)

_BASE_OPTIONS = (
    Option("release", "The Debian release.", _release, "trixie", positional=True),
    Option(
        "mirror",
        "Where Debian's packages are. Default: where this machine's apt gets them.",
        metavar="URL",
    ),
    *(_CA_BUNDLE, _FORCE, _ON),
)
_BUILD_OPTIONS = (
    replace(_NAME, help="The toolchains.", many="list"),
    Option("base", "Build on this image instead of the Dockerfile's own.", metavar="IMAGE"),
    *(_CA_BUNDLE, _FORCE, _ON),
)
_RUN_OPTIONS = (
    _NAME,
    Option(
        "command",
        "A shell line. Or give a program's words after --.",
        default=(),
        many="repeated",
        positional=True,
    ),
    Option(
        "mount", "Also show /host/path[:/container/path][:rw].", many="repeated", metavar="MOUNT"
    ),
    Option("device", "Pass on a device, such as /dev/dri.", many="repeated", metavar="PATH"),
    Option("network", "Docker's network, such as host.", default="none", metavar="NAME"),
    Option("cpus", "Use only these CPUs, such as 0-3,6.", cpu_list, metavar="LIST"),
    Option("env", "Set a variable.", many="pairs"),
    Option("timeout", "The command's deadline.", seconds, 86400.0, metavar="SECONDS"),
)

TASKS = (
    Task(
        "toolchain.list",
        "List the toolchains, and whether their images are up to date.",
        (_ON, FORMAT),
        _list,
    ),
    Task(
        "toolchain.base",
        "Make a base image from Debian's packages, with no registry.",
        _BASE_OPTIONS,
        _base,
    ),
    Task(
        "toolchain.build",
        "Build toolchain images whose inputs have changed.",
        _BUILD_OPTIONS,
        _build,
    ),
    Task(
        "toolchain.run",
        "Run a command in a toolchain, in the current folder.",
        _RUN_OPTIONS,
        _run,
        takes_rest=True,
    ),
)
