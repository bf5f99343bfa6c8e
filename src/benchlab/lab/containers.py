"""Uses of Docker outside a run, for the `toolchain.*` tasks."""

import os
import secrets
import shlex
import tempfile
import threading
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO

from benchlab.errors import BadInput, CheckFailed
from benchlab.lab.file import load_lab
from benchlab.targets.address import parse_on
from benchlab.targets.base import Settings
from benchlab.targets.chain import make_hops
from benchlab.targets.hops.base import Here, Hop
from benchlab.targets.hops.docker.daemon import Daemon, Progress
from benchlab.targets.hops.docker.hop import DockerHop
from benchlab.targets.hops.docker.mounts import Mount, place_of
from benchlab.targets.hops.docker.tunnel import daemon_at
from benchlab.targets.hops.process import CHUNK, STDOUT, Process


@contextmanager
def daemon_on(on: str | None, notify: Progress) -> Iterator[Daemon]:
    """The engine of the host that `--on` names."""
    address, *others = parse_on(on, load_lab())
    if others or any(hop.kind != "ssh" for hop in address.hops):
        raise BadInput("--on must name the one host that has the Docker engine, such as ssh:lab1.")
    with _settings({}, notify) as settings, ExitStack() as opened:
        hops: list[Hop] = [Here(settings), *make_hops(address, settings)]
        for hop in hops:
            opened.enter_context(closing(hop)).open()
        yield opened.enter_context(closing(daemon_at(hops[-1])))


def run_here(
    image: str,
    script: str,
    env: Mapping[str, str],
    options: Mapping[str, Any],
    timeout: float,
    streams: tuple[BinaryIO, BinaryIO],
    notify: Progress,
) -> int:
    """The status of a script in a container that may write to the current folder, and reads our standard input."""
    folder = Mount(Path.cwd(), place_of(Path.cwd()), writable=True)
    argv = [
        "env",
        "--",
        *(f"{name}={value}" for name, value in env.items()),
        "/bin/sh",
        "-c",
        script,
    ]
    with (
        _settings(options, notify) as own,
        closing(DockerHop(f"docker:{image}", image, Here(own), own)) as hop,
    ):
        hop.extra_mounts = (folder,)
        hop.open()
        if not hop.container or not hop.mounted(folder.source):
            raise BadInput(
                "That Docker engine cannot see this machine's folders. Use `lab.run --on docker:IMAGE`."
            )
        started, process = hop.container.execute(
            f"cd {shlex.quote(str(folder.place))} && exec {shlex.join(argv)}"
        )
        _converse(process, timeout, *streams)
        return hop.container.status(started)


@contextmanager
def _settings(options: Mapping[str, Any], notify: Progress) -> Iterator[Settings]:
    with tempfile.TemporaryDirectory(prefix="benchlab-") as scratch:
        yield Settings(f"toolchain-{secrets.token_hex(4)}", Path(scratch), options, notify=notify)


def _converse(process: Process, timeout: float, stdout: BinaryIO, stderr: BinaryIO) -> None:
    threading.Thread(target=_feed, args=[process], daemon=True).start()
    try:
        for stream, data in process.output(timeout):
            file = stdout if stream == STDOUT else stderr
            file.write(data)
            file.flush()
    except TimeoutError:
        raise CheckFailed(
            f"The command was killed at its deadline of {timeout:g} s. Raise --timeout."
        ) from None


def _feed(process: Process) -> None:
    """A terminal is left alone: the command has none, and reading one would stop a job in the background."""
    with suppress(OSError):
        while not os.isatty(0) and (data := os.read(0, CHUNK)):
            process.write(data)
    process.close_input()
