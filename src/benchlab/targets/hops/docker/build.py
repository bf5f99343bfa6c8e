"""Getting the image for `docker:NAME` into the engine: by building, pulling or bootstrapping it."""

import os
import re
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from docker.utils import create_archive

from benchlab.errors import BadInput, LabFault, LinkLost
from benchlab.paths import cache_folder
from benchlab.results.store import try_lock
from benchlab.targets.base import Notify
from benchlab.targets.hops.docker import certificates
from benchlab.targets.hops.docker.bootstrap import base_name, bootstrap
from benchlab.targets.hops.docker.daemon import SILENCE_TIMEOUT, Daemon, DockerImage
from benchlab.targets.hops.docker.toolchains import (
    BASE_ID_LABEL,
    BASE_LABEL,
    INPUTS_LABEL,
    Toolchain,
    all_toolchains,
)
from benchlab.text import suggestion

_IMAGE_NAME = re.compile(r"[A-Za-z0-9][\w.:/@-]{0,400}", re.ASCII)
_PROXIES = ("http_proxy", "https_proxy", "no_proxy", "HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY")
"""Docker keeps these build arguments out of an image's history and cache keys."""


@dataclass(frozen=True)
class Builder:
    """Makes images on one engine."""

    daemon: Daemon
    progress: Notify
    ca_bundle: Path | None = None

    def image(self, name: str) -> DockerImage:
        """A toolchain's image, built if need be, or any other image, pulled if need be."""
        toolchains = all_toolchains()
        if name.lower() in toolchains:
            return self.toolchain(toolchains[name.lower()])
        try:
            return self._find_or_pull(name)
        except LinkLost:
            raise
        except LabFault as error:
            hint = suggestion(name, toolchains)
            raise BadInput(
                f"'{name}' is neither an image nor a toolchain. {hint}\n{error}"
            ) from error

    def toolchain(
        self, toolchain: Toolchain, *, force: bool = False, base: str | None = None
    ) -> DockerImage:
        """The toolchain's image, built unless it is up to date."""
        image = None if force else self._up_to_date(toolchain, base)
        if image:
            return image
        with self._build_lock(toolchain.tag):
            if not force:  # Another run may have built it during the wait for the lock.
                image = self._up_to_date(toolchain, base)
            return image or self._rebuild(toolchain, force, base)

    def base(self, release: str, *, force: bool = False, mirror: str | None = None) -> DockerImage:
        """The bootstrapped image of a Debian release."""
        with self._build_lock(base_name(release)):
            image = self.daemon.image(base_name(release))
            if image and not force:
                return image
            with certificates.public_copy(self.ca_bundle) as bundle:
                return bootstrap(
                    self.daemon, release, self.progress, mirror=mirror, ca_bundle=bundle
                )

    def _up_to_date(self, toolchain: Toolchain, base: str | None) -> DockerImage | None:
        state, image = toolchain.state(self.daemon)
        if image and state == "ready" and base in (None, image.labels.get(BASE_LABEL)):
            return image
        return None

    def _rebuild(self, toolchain: Toolchain, force: bool, chosen_base: str | None) -> DockerImage:
        if not re.fullmatch(r"[a-z0-9]+([._-][a-z0-9]+)*", toolchain.name):
            raise BadInput(
                f"Rename {toolchain.folder}: an image's name holds only letters, digits and dashes."
            )
        if chosen_base and not toolchain.base:
            raise BadInput(
                f"--base needs the line `ARG BASE=IMAGE` in {toolchain.folder / 'Dockerfile'}."
            )
        self.progress(f"Building the toolchain {toolchain.name}.")
        labels = {INPUTS_LABEL: toolchain.digest(), BASE_LABEL: "", BASE_ID_LABEL: ""}
        arguments = {name: os.environ[name] for name in _PROXIES if name in os.environ}
        if toolchain.base:
            base = self.image(chosen_base) if chosen_base else self._usual_base(toolchain.base)
            labels |= {BASE_LABEL: base.name, BASE_ID_LABEL: base.id}
            arguments["BASE"] = self._with_certificates(base).id
        dockerfile = "Dockerfile", toolchain.dockerfile
        context = create_archive(str(toolchain.folder), toolchain.files(), extra_files=[dockerfile])
        return self._build(toolchain.tag, context, arguments, labels, force=force)

    def _usual_base(self, name: str) -> DockerImage:
        """The image that a Dockerfile names. A bootstrapped one serves for `debian:RELEASE`."""
        debian = re.fullmatch(r"debian:([a-z]+)(-slim)?", name)
        if not debian:
            return self.image(name)
        try:
            return self.daemon.image(base_name(debian[1])) or self._find_or_pull(name)
        except LinkLost:
            raise
        except LabFault as error:
            if not shutil.which("mmdebstrap"):
                raise LabFault(
                    f"{error}\nInstall mmdebstrap and run `toolchain.base {debian[1]}`, "
                    "which needs no registry."
                ) from error
            self.progress(str(error))
        return self.base(debian[1])

    def _find_or_pull(self, name: str) -> DockerImage:
        if not _IMAGE_NAME.fullmatch(name) or ".." in name:
            raise BadInput(
                f"'{name}' is not an image's name. `toolchain.list` shows the toolchains."
            )
        return self.daemon.image(name) or self.daemon.pull(name, self.progress)

    def _with_certificates(self, base: DockerImage) -> DockerImage:
        """The base with the site's certificates added, so that no Dockerfile has to add them."""
        bundle = certificates.read_bundle(self.ca_bundle)
        if not bundle:
            return base
        texts = [("Dockerfile", certificates.DOCKERFILE.read_text()), ("site.crt", bundle)]
        context = create_archive("/", [], extra_files=texts)
        return self._build(f"benchlab-site:{base.id[7:19]}", context, {"BASE": base.id}, {})

    def _build(
        self,
        tag: str,
        context: Any,
        arguments: dict[str, str],
        labels: dict[str, str],
        *,
        force: bool = False,
    ) -> DockerImage:
        """Build from `context`, an open tar file, and close that."""
        with context, self.daemon.errors(f"build {tag}"):
            self.daemon.check_aborted()
            events = self.daemon.api.build(
                fileobj=context,
                custom_context=True,
                tag=tag,
                buildargs=arguments,
                labels=labels,
                nocache=force,
                network_mode="host",  # An engine with no bridge has no other way out.
                rm=True,
                forcerm=True,
                timeout=SILENCE_TIMEOUT,
                decode=True,
            )
            self.daemon.follow(events, self.progress)
        self.daemon.check_aborted()
        return self.daemon.new_image(tag)

    @contextmanager
    def _build_lock(self, tag: str) -> Iterator[None]:
        """Lets only one run make an image. The wait ends, because each build has a deadline."""
        path = cache_folder() / "locks" / tag
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("w") as lock:
            if not try_lock(lock):
                self.progress(f"Waiting for another build of {tag}.")
            while not try_lock(lock):
                self.daemon.check_aborted()
                time.sleep(0.2)
            yield
