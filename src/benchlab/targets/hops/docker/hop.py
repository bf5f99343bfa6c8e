"""`docker:IMAGE`: one container for each run."""

import hashlib
import os
import platform
import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from docker.types import Mount as DockerMount

from benchlab.errors import BadInput, BenchlabError, LabFault, LinkLost
from benchlab.targets.hops.base import Hop
from benchlab.targets.hops.docker.build import Builder
from benchlab.targets.hops.docker.container import LABEL, Container
from benchlab.targets.hops.docker.daemon import Daemon, Image
from benchlab.targets.hops.docker.mounts import Mount, mounts_for, parse_mount, seen_at
from benchlab.targets.hops.docker.tunnel import daemon_at
from benchlab.targets.hops.process import Process

CACHE = "/var/cache/benchlab"


class DockerHop(Hop):
    """Commands run as the user who reaches the engine, so what they write to a mount is that user's."""

    hardware = "outer"
    python = "python3"

    extra_mounts: tuple[Mount, ...] = ()
    container: Container | None = None
    _daemon: Daemon | None = None
    _image: Image | None = None
    _mounts: tuple[Mount, ...] = ()
    _engine: Mapping[str, Any] = {}
    _aborted = False

    def open(self) -> None:
        self._aborted = False
        given = [*self.extra_mounts, *map(parse_mount, self.settings.options.get("mounts", ()))]
        daemon = self._daemon = daemon_at(self.outer)
        self.container = Container(daemon, self._container_name())
        self.container.remove()
        with daemon.errors("describe itself"):
            self._engine = daemon.api.info()
        self._check_aborted()
        image = self._image = self._same_image(daemon) or Builder(
            daemon, self.settings.notify
        ).image(self.argument)
        self._check_aborted()
        self._mounts = tuple(mounts_for(self.settings.paths if self._shares_files else (), given))
        self._start_container(self.container, image)

    def close(self) -> None:
        container, daemon, self.container, self._daemon = self.container, self._daemon, None, None
        if container and daemon:
            daemon.api.timeout = round(self.silence)
            with suppress(BenchlabError, OSError):
                container.remove()
        if daemon:
            daemon.close()

    def abort(self) -> None:
        self._aborted = True
        if daemon := self._daemon:
            daemon.abort()

    def start(self, script: str) -> Process:
        if not (container := self.container):
            raise self.explain("")
        return container.execute(script)[1]

    def mounted(self, path: Path) -> str | None:
        place = seen_at(path, self._mounts) if self._shares_files else None
        return str(place) if place else None

    def facts(self) -> dict[str, Any]:
        image = self._image.id if self._image else None
        return {
            "image": self.argument,
            "image_id": image,
            "docker": self._engine.get("ServerVersion"),
        }

    def _loss(self, output: str) -> LabFault:
        return LinkLost(
            f"The container of {self.name} ended, or its link was lost. {output.strip()[-500:]}".strip()
        )

    @property
    def start_timeout(self) -> float:
        return super().start_timeout + 20  # A busy engine is slow to start a process.

    @property
    def _shares_files(self) -> bool:
        """Not so for a remote DOCKER_HOST, an engine in a virtual machine, or a socket lent to a container."""
        return self.outer.is_here and self._engine.get("Name") == platform.node()

    def _check_aborted(self) -> None:
        if self._aborted:
            raise LabFault(f"{self.name} was stopped.")

    def _container_name(self) -> str:
        unique = hashlib.sha256(os.fsencode(f"{self.settings.token} {self.name}")).hexdigest()[:8]
        return f"benchlab-{re.sub(r'[^A-Za-z0-9_.-]', '_', self.settings.token)[:80]}-{unique}"

    def _same_image(self, daemon: Daemon) -> Image | None:
        """A run stays with the image that it began in, even when its name has moved on to a newer one."""
        if not (
            began_in := self._image.id if self._image else self.settings.earlier.get("image_id")
        ):
            return None
        if not (image := daemon.image(began_in)):
            raise BadInput(
                f"The image that the run began in on {self.name} is gone. Start a new run."
            )
        return image

    def _start_container(self, container: Container, image: Image) -> None:
        login, uid, gid, *groups = self._identity()
        machine, network = self._engine["Name"], self.settings.options.get("network") or "none"
        settings = {
            "user": f"{uid}:{gid}",
            "environment": {"HOME": "/tmp", "USER": login},
            "hostname": machine,
            "labels": {LABEL: self.settings.token},
        }
        mounts = [
            DockerMount(str(each.place), str(each.source), "bind", not each.writable)
            for each in self._mounts
        ]
        host = {
            "mounts": [*mounts, DockerMount(CACHE, f"benchlab-cache-{uid}")],
            "devices": list(self.settings.options.get("devices", ())),
            "group_add": groups,
            "cpuset_cpus": self._cpus(),
            "network_mode": network,
            "extra_hosts": {machine: "127.0.0.1"} if network == "none" else None,
        }
        container.start(image.id, settings, host)
        self.cache = CACHE
        if uid != "0":  # A new volume is root's.
            self._collect(
                container.execute(f"chown {uid} {CACHE}", user="0")[1], self.start_timeout
            )

    def _identity(self) -> list[str]:
        """The user's name, id, group and other groups, which often guard devices."""
        if "name=rootless" in (self._engine.get("SecurityOptions") or ()):
            return ["root", "0", "0"]  # That engine's root is the user.
        login, *ids = self.outer.check("id -un 2>/dev/null || :; id -u; id -g; id -G").splitlines()[
            -4:
        ]
        return [login, *" ".join(ids).split()]

    def _cpus(self) -> str | None:
        """Each command is pinned too, which is all that can be done where an A/B run varies the CPUs."""
        options = self.settings.options
        varied = any(
            name.strip().lstrip("-").lower() in ("cpus", "cpu-mask")
            for name in options.get("versus", ())
        )
        return None if varied else ",".join(map(str, options.get("cpus") or ())) or None
