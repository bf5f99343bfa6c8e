"""Tasks that list, build and use the toolchain images."""

import re
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from benchlab.cli.output import print_lines
from benchlab.cli.status import OK, say
from benchlab.cli.tasks import Task
from benchlab.options import Option, Values, path, switch

if TYPE_CHECKING:
    from benchlab.targets.docker.build import Builder


def _release(text: str) -> str:
    if not re.fullmatch(r"[a-z]{1,30}", word := text.strip().lower()):
        raise ValueError("the code name of a Debian release, such as trixie")
    return word


@contextmanager
def _builder(values: Values) -> Iterator["Builder"]:
    from benchlab.targets.docker.build import Builder
    from benchlab.targets.docker.daemon import connect

    with closing(connect()) as daemon:
        yield Builder(daemon, say, values["ca_bundle"] and Path(values["ca_bundle"]))


def _base(values: Values) -> int:
    with _builder(values) as builder:
        image = builder.base(values["release"], force=values["force"], mirror=values["mirror"])
    print_lines([f"{image.name} is ready: {image.id}"])
    return OK


def _build(values: Values) -> int:
    from benchlab.targets.docker.toolchains import find_toolchain

    toolchains = [find_toolchain(name) for name in values["name"]]
    with _builder(values) as builder:
        for toolchain in toolchains:
            image = builder.toolchain(toolchain, force=values["force"], base=values["base"])
            print_lines([f"{toolchain.name} is ready: {image.id}"])
    return OK


_FORCE = Option("force", "Make it afresh even if it is up to date.", switch)
_CA_BUNDLE = Option("ca-bundle", "More certificate authorities to trust.", path, metavar="FILE")

TASKS = (
    Task(
        "toolchain.base",
        "Bootstrap a base image from Debian's packages, with no image registry.",
        (
            Option("release", "The Debian release.", _release, "trixie", positional=True),
            Option(
                "mirror", "Where Debian's packages are. Default: where this machine's apt gets them.", metavar="URL"
            ),
            _CA_BUNDLE,
            _FORCE,
        ),
        _base,
    ),
    Task(
        "toolchain.build",
        "Build toolchain images whose inputs have changed.",
        (
            Option("name", "The toolchains.", many="list", positional=True),
            Option("base", "Build on this image instead of the Dockerfile's own.", metavar="IMAGE"),
            _CA_BUNDLE,
            _FORCE,
        ),
        _build,
    ),
)
