"""`docker:IMAGE`: one container for each run."""

import hashlib
import os
import platform
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from docker.types import Mount as DockerMount

from benchlab.errors import BadInput, BenchlabError, LabFault, LinkLost
from benchlab.targets.hops.base import Hop
from benchlab.targets.hops.docker.build import Builder
from benchlab.targets.hops.docker.container import LABEL, Container
from benchlab.targets.hops.docker.daemon import Daemon, DockerImage
from benchlab.targets.hops.docker.mounts import Mount, mounts_for, parse_mount, path_in_container
from benchlab.targets.hops.docker.tunnel import daemon_at
from benchlab.targets.hops.process import Process

CACHE = "/var/cache/benchlab"


@dataclass(frozen=True)
class _User:
    name: str
    uid: str
    gid: str
    groups: list[str]
    """Access to devices often depends on them."""


class DockerHop(Hop):
    """Commands run as the user who reaches the engine, who then owns what they write to a mount."""

    hardware = "outer"
    python = "python3"

    extra_mounts: tuple[Mount, ...] = ()
    container: Container | None = None
    _daemon: Daemon | None = None
    _image: DockerImage | None = None
    _mounts: tuple[Mount, ...] = ()
    _engine: Mapping[str, Any] = {}

    def open(self) -> None:
        given = [*self.extra_mounts, *map(parse_mount, self.settings.config.mounts)]
        daemon = daemon_at(self.outer)
        self._daemon = daemon
        self.container = Container(daemon, self._container_name())
        self.container.remove()
        with daemon.errors("describe itself"):
            self._engine = daemon.api.info()
        self.check_aborted()
        self._image = self._earlier_image(daemon)
        if not self._image:
            self._image = Builder(daemon, self.settings.notify).image(self.argument)
        self.check_aborted()
        paths = self.settings.paths if self._shares_files else ()
        self._mounts = tuple(mounts_for(paths, given))
        self._start_container(self.container, self._image)

    def close(self) -> None:
        container, self.container = self.container, None
        daemon, self._daemon = self._daemon, None
        if container and daemon:
            daemon.api.timeout = round(self.silence)
            with suppress(BenchlabError, OSError):
                container.remove()
        if daemon:
            daemon.close()

    def abort(self) -> None:
        super().abort()
        daemon = self._daemon
        if daemon:
            daemon.abort()

    def start(self, script: str) -> Process:
        container = self.container
        if not container:
            raise self.explain("")
        return container.execute(script)[1]

    def mounted(self, path: Path) -> str | None:
        if not self._shares_files and not self._is_desktop:
            return None
        inside = path_in_container(path, self._mounts)
        return str(inside) if inside else None

    def facts(self) -> dict[str, Any]:
        image = self._image.id if self._image else None
        return {
            "image": self.argument,
            "image_id": image,
            "docker": self._engine.get("ServerVersion"),
        }

    def lost_link(self, output: str) -> LabFault:
        message = f"The container of {self.name} ended, or its link was lost."
        return LinkLost(f"{message} {output.strip()[-500:]}".strip())

    @property
    def start_timeout(self) -> float:
        return super().start_timeout + 20  # A busy engine is slow to start a process.

    @property
    def _shares_files(self) -> bool:
        """Whether the engine sees our files: not if remote, in a VM, or outside our container."""
        return self.outer.is_local and self._engine.get("Name") == platform.node()

    @property
    def _is_desktop(self) -> bool:
        """Docker Desktop mounts only the folders in its settings, and slowly.

        So it gets the mounts that were asked for, and other files are sent.
        """
        return self.outer.is_local and self._engine.get("OperatingSystem") == "Docker Desktop"

    def _container_name(self) -> str:
        token = self.settings.token
        readable = re.sub(r"[^A-Za-z0-9_.-]", "_", token)[:80]
        unique = hashlib.sha256(os.fsencode(f"{token} {self.name}")).hexdigest()[:8]
        return f"benchlab-{readable}-{unique}"

    def _earlier_image(self, daemon: Daemon) -> DockerImage | None:
        """A run stays with the image that it began in, even if its name now means a newer one."""
        image_id = self._image.id if self._image else self.settings.earlier.get("image_id")
        if not image_id:
            return None
        image = daemon.image(image_id)
        if not image:
            raise BadInput(
                f"The image that the run began in on {self.name} is gone. Start a new run."
            )
        return image

    def _start_container(self, container: Container, image: DockerImage) -> None:
        config = self.settings.config
        user = self._user()
        machine = self._engine["Name"]
        container_config = {
            "user": f"{user.uid}:{user.gid}",
            "environment": {"HOME": "/tmp", "USER": user.name},
            "hostname": machine,
            "labels": {LABEL: self.settings.token},
        }
        mounts = [
            DockerMount(str(each.destination), str(each.source), "bind", not each.writable)
            for each in self._mounts
        ]
        host_config = {
            "mounts": [*mounts, DockerMount(CACHE, f"benchlab-cache-{user.uid}")],
            "devices": list(config.devices),
            "group_add": user.groups,
            "cpuset_cpus": self._cpuset(),
            "network_mode": config.network,
            "extra_hosts": {machine: "127.0.0.1"} if config.network == "none" else None,
        }
        container.start(image.id, container_config, host_config)
        self.cache = CACHE
        if user.uid != "0":  # A new volume belongs to root.
            _, chown = container.execute(f"chown {user.uid} {CACHE}", user="0")
            self.collect(chown, self.start_timeout)

    def _user(self) -> _User:
        is_rootless = "name=rootless" in (self._engine.get("SecurityOptions") or ())
        in_own_vm = self._is_desktop and "linuxkit" in self._engine["KernelVersion"]  # Not WSL.
        if is_rootless or in_own_vm:
            return _User("root", "0", "0", [])  # There, the user's files belong to root.
        output = self.outer.check("id -un 2>/dev/null || :; id -u; id -g; id -G")
        name, uid, gid, groups = output.splitlines()[-4:]
        return _User(name, uid, gid, groups.split())

    def _cpuset(self) -> str | None:
        """The container's CPUs. Each command is also pinned by itself.

        An A/B run gets no cpuset. Its changed side may use other CPUs, through any option of the
        suite, and taskset would silently drop those outside the set.
        """
        config = self.settings.config
        if config.versus or not config.cpus:
            return None
        return ",".join(map(str, config.cpus))
