"""Tasks that list, build and use the toolchain images."""

import re
import shlex
import sys
from dataclasses import asdict, dataclass

from benchlab.errors import CheckFailed
from benchlab.lazy import lazy_imports
from benchlab.options import FormatOptions, Options, option, path, seconds, switch
from benchlab.output import Output, Table
from benchlab.tasks.lab import CommandOptions
from benchlab.tasks.output import print_lines
from benchlab.tasks.status import say
from benchlab.tasks.task import task

with lazy_imports():
    from benchlab.lab import containers
    from benchlab.targets.hops.docker import toolchains as docker_toolchains


@dataclass(frozen=True, kw_only=True)
class EngineOptions(Options):
    on: str | None = option(
        "The host of the Docker engine, such as ssh:lab1. Default: local.", metavar="TARGET"
    )


@dataclass(frozen=True, kw_only=True)
class ToolchainListOptions(EngineOptions, FormatOptions):
    pass


@task("toolchain.list")
def list_toolchains(options: ToolchainListOptions) -> Output:
    """List the toolchains, and whether their images are up to date."""
    statuses = containers.toolchain_statuses(options.on, say)
    rows = []
    for each in statuses:
        image = ["", ""]
        if each.image_id and each.size is not None:
            image = [each.image_id.removeprefix("sha256:")[:12], f"{each.size / 1e6:,.0f} MB"]
        rows.append([each.name, each.state, *image, each.summary])
    table = Table(["name", "state", "image", "size", "summary"], rows, right=["size"])
    data = [asdict(each) for each in statuses]
    return Output([table], data)


@dataclass(frozen=True, kw_only=True)
class ImageOptions(EngineOptions):
    ca_bundle: str | None = option(
        "More certificate authorities to trust, in PEM form.", path, metavar="FILE"
    )
    force: bool = option("Make it afresh even if it is up to date.", switch)


def _debian_release(text: str) -> str:
    name = text.strip().lower()
    if not re.fullmatch(r"[a-z]{1,30}", name):
        raise ValueError("the code name of a Debian release, such as trixie")
    return name


@dataclass(frozen=True, kw_only=True)
class BaseOptions(ImageOptions):
    release: str = option("The Debian release.", _debian_release, "trixie", positional=True)
    mirror: str | None = option(
        "Where Debian's packages are. Default: where this machine's apt gets them.", metavar="URL"
    )


@task("toolchain.base")
def make_base(options: BaseOptions) -> None:
    """Make a base image from Debian's packages, with no registry."""
    with containers.builder_on(options.on, say, options.ca_bundle) as builder:
        image = builder.base(options.release, force=options.force, mirror=options.mirror)
    print_lines([f"{image.name} is ready: {image.id}"])


@dataclass(frozen=True, kw_only=True)
class BuildOptions(ImageOptions):
    name: list[str] = option("The toolchains.", many="list", positional=True)
    base: str | None = option(
        "Build on this image instead of the Dockerfile's own.", metavar="IMAGE"
    )


@task("toolchain.build")
def build(options: BuildOptions) -> None:
    """Build toolchain images whose inputs have changed."""
    toolchains = [docker_toolchains.find_toolchain(name) for name in options.name]
    with containers.builder_on(options.on, say, options.ca_bundle) as builder:
        for toolchain in toolchains:
            image = builder.toolchain(toolchain, force=options.force, base=options.base)
            print_lines([f"{toolchain.name} is ready: {image.id}"])


@dataclass(frozen=True, kw_only=True)
class ToolchainRunOptions(CommandOptions):
    name: str = option("The toolchain, or any image.", positional=True)
    mount: list[str] = option(
        "Also show /host/path[:/container/path][:rw].", many="repeated", metavar="MOUNT"
    )
    device: list[str] = option(
        "Pass on a device, such as /dev/dri.", many="repeated", metavar="PATH"
    )
    network: str = option("Docker's network, such as host.", default="none", metavar="NAME")
    timeout: float = option("The command's deadline.", seconds, 86400.0, metavar="SECONDS")


@task("toolchain.run")
def run_command(options: ToolchainRunOptions) -> None:
    """Run a command in a toolchain, in the current folder."""
    words = options.words("toolchain.run", f"{options.name} -- make -j4")
    status = containers.run_in_current_folder(
        options.name,
        words[0] if len(words) == 1 else shlex.join(words),
        env=options.env,
        options={
            "mounts": options.mount,
            "devices": options.device,
            "network": options.network,
            "cpus": options.cpus,
        },
        timeout=options.timeout,
        streams=(sys.stdout.buffer, sys.stderr.buffer),
        notify=say,
    )
    if status:
        raise CheckFailed(f"The command ended with exit status {status}.")
