"""Base images made from Debian's packages, for sites that can reach no image registry."""

import os
import shutil
import signal
import subprocess
import tempfile
import threading
from collections import deque
from contextlib import suppress
from pathlib import Path

from benchlab.errors import BadInput, LabFault
from benchlab.targets.base import Notify
from benchlab.targets.hops.docker.daemon import SILENCE_TIMEOUT, Daemon, DockerImage

REPOSITORY = "benchlab-base"

_DEBIAN_ARCHITECTURES = {"386": "i386", "arm": "armhf", "ppc64le": "ppc64el"}
_IMAGE_SETTINGS = [
    "ENV PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin",
    'CMD ["bash"]',
]
_NO_SERVICES = (
    'printf "#!/bin/sh\\nexit 101\\n" >"$1/usr/sbin/policy-rc.d"; '
    'chmod +x "$1/usr/sbin/policy-rc.d"'
)
"""A hook that keeps packages from starting their services while an image is built."""


def base_name(release: str) -> str:
    return f"{REPOSITORY}:{release}"


def bootstrap(
    daemon: Daemon,
    release: str,
    progress: Notify,
    *,
    mirror: str | None = None,
    ca_bundle: Path | None = None,
) -> DockerImage:
    """Make a minimal Debian with mmdebstrap on this machine, and hand it to the engine."""
    if not shutil.which("mmdebstrap"):
        raise BadInput(
            "A base image is made with mmdebstrap. Install it: apt-get install mmdebstrap"
        )
    progress(f"Bootstrapping {base_name(release)} from Debian's packages.")
    with (
        tempfile.TemporaryDirectory(prefix="benchlab-base-") as folder,
        daemon.errors("import the base image"),
    ):
        archive = f"{folder}/base.tar"
        architecture = daemon.api.version()["Arch"]
        argv = [
            "mmdebstrap",
            "--variant=apt",
            "--include=ca-certificates",
            f"--customize-hook={_NO_SERVICES}",
            f"--architectures={_DEBIAN_ARCHITECTURES.get(architecture, architecture)}",
            *_certificate_flags(ca_bundle),
            "--",
            release,
            archive,
        ]
        mirror = mirror or _own_mirror()
        if mirror:
            argv.append(mirror)
        _run(argv, progress)
        daemon.check_aborted()
        daemon.api.import_image_from_file(archive, REPOSITORY, release, changes=_IMAGE_SETTINGS)
    return daemon.new_image(base_name(release))


def _certificate_flags(ca_bundle: Path | None) -> list[str]:
    """mmdebstrap keeps an `--aptopt` in the image, where this path is wrong, so remove it."""
    if not ca_bundle:
        return []
    remove = 'rm -f "$1/etc/apt/apt.conf.d/99mmdebstrap"'
    return [f'--aptopt=Acquire::https::CAInfo "{ca_bundle}"', f"--customize-hook={remove}"]


def _own_mirror() -> str | None:
    """Where this machine gets Debian's packages, if it does."""
    query = [
        "apt-get",
        "indextargets",
        "--format",
        "$(REPO_URI)",
        "Origin: Debian",
        "Label: Debian",
    ]
    try:
        mirrors = subprocess.check_output(query, text=True, timeout=60).split()
    except (OSError, subprocess.SubprocessError):
        return None
    return mirrors[0] if mirrors else None


def _run(argv: list[str], progress: Notify) -> None:
    tail = deque[str](maxlen=10)
    with subprocess.Popen(
        argv,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        errors="replace",
        start_new_session=True,
    ) as process:
        deadline = threading.Timer(SILENCE_TIMEOUT, _interrupt, [process])
        deadline.start()
        try:
            for line in process.stdout or ():
                tail.append(line.rstrip())
                progress(line.rstrip())
            process.wait()
        finally:
            deadline.cancel()
            _interrupt(process)
    if process.returncode:
        raise LabFault(
            "mmdebstrap failed. Check the release, --mirror and --ca-bundle.\n" + "\n".join(tail)
        )


def _interrupt(process: "subprocess.Popen[str]") -> None:
    """mmdebstrap must unmount what it mounted, so it is asked to stop and never killed."""
    if process.poll() is None:
        os.killpg(process.pid, signal.SIGINT)
        with suppress(subprocess.TimeoutExpired):
            process.wait(60)
