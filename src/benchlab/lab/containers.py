"""Uses of Docker outside a run, for the `toolchain.*` tasks."""

import os
import secrets
import shlex
import threading
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

from benchlab.errors import BadInput, CheckFailed, LabFault
from benchlab.lab.file import load_lab
from benchlab.targets.address import parse_on
from benchlab.targets.base import Notify, Settings
from benchlab.targets.chain import make_hops
from benchlab.targets.hops.base import Hop, ThisMachine
from benchlab.targets.hops.docker.build import Builder
from benchlab.targets.hops.docker.hop import DockerHop
from benchlab.targets.hops.docker.mounts import Mount, default_destination
from benchlab.targets.hops.docker.toolchains import all_toolchains
from benchlab.targets.hops.docker.tunnel import daemon_at
from benchlab.targets.hops.process import CHUNK, STDOUT, Process


@dataclass
class ToolchainStatus:
    name: str
    summary: str
    folder: str
    state: str = "unknown"
    image_id: str | None = None
    size: int | None = None


@contextmanager
def builder_on(on: str | None, notify: Notify, ca_bundle: str | None = None) -> Iterator[Builder]:
    """A builder for the engine of the host that `--on` names."""
    address, *others = parse_on(on, load_lab())
    if others or any(hop.kind != "ssh" for hop in address.hops):
        raise BadInput("--on must name the one host that has the Docker engine, such as ssh:lab1.")
    settings = _settings({}, notify)
    with ExitStack() as opened:
        hops: list[Hop] = [ThisMachine(settings), *make_hops(address, settings)]
        for hop in hops:
            opened.enter_context(closing(hop)).open()
        daemon = opened.enter_context(closing(daemon_at(hops[-1])))
        yield Builder(daemon, notify, Path(ca_bundle) if ca_bundle else None)


def toolchain_statuses(on: str | None, notify: Notify) -> list[ToolchainStatus]:
    """Every toolchain, with the state of its image in this host's engine, if that answers."""
    toolchains = all_toolchains().values()
    statuses = [ToolchainStatus(each.name, each.summary, str(each.folder)) for each in toolchains]
    try:
        with builder_on(on, notify) as builder:
            for status, toolchain in zip(statuses, toolchains, strict=True):
                status.state, image = toolchain.state(builder.daemon)
                if image:
                    status.image_id, status.size = image.id, image.size
    except LabFault as error:
        notify(f"warning: {error}")
    return statuses


def run_in_current_folder(
    image: str,
    script: str,
    *,
    env: Mapping[str, str],
    options: Mapping[str, Any],
    timeout: float,
    streams: tuple[BinaryIO, BinaryIO],
    notify: Notify,
) -> int:
    """Run a script in a container that may write to the current folder, and return its status."""
    folder = Mount(Path.cwd(), default_destination(Path.cwd()), writable=True)
    assignments = [f"{name}={value}" for name, value in env.items()]
    command = shlex.join(["env", "--", *assignments, "/bin/sh", "-c", script])
    settings = _settings(options, notify)
    hop = DockerHop(f"docker:{image}", image, ThisMachine(settings), settings)
    hop.extra_mounts = (folder,)
    with closing(hop):
        hop.open()
        if not hop.container or not hop.mounted(folder.source):
            raise BadInput(
                "That Docker engine cannot see this machine's folders. "
                "Use `lab.run --on docker:IMAGE`."
            )
        line = f"cd {shlex.quote(str(folder.destination))} && exec {command}"
        exec_id, process = hop.container.execute(line)
        _forward_streams(process, timeout, *streams)
        return hop.container.status(exec_id)


def _settings(options: Mapping[str, Any], notify: Notify) -> Settings:
    return Settings(f"toolchain-{secrets.token_hex(4)}", Path(), options, notify=notify)


def _forward_streams(process: Process, timeout: float, stdout: BinaryIO, stderr: BinaryIO) -> None:
    threading.Thread(target=_forward_input, args=[process], daemon=True).start()
    try:
        for stream, data in process.output(timeout):
            file = stdout if stream == STDOUT else stderr
            file.write(data)
            file.flush()
    except TimeoutError:
        raise CheckFailed(
            f"The command was killed at its deadline of {timeout:g} s. Raise --timeout."
        ) from None


def _forward_input(process: Process) -> None:
    """A terminal is not read: the command has none, and a read would stop a background job."""
    with suppress(OSError):
        while not os.isatty(0) and (data := os.read(0, CHUNK)):
            process.write(data)
    process.close_input()
