"""Small or restricted file systems. A sandbox sees only the mounts that were made before it."""

import subprocess
from contextlib import contextmanager, suppress

import pytest

from tests.support import need_root


@contextmanager
def mounted(folder, options):
    need_root("Mounting a file system")
    folder.mkdir(parents=True, exist_ok=True)
    subprocess.run(["mount", "-t", "tmpfs", "-o", options, "small", folder], check=True)
    try:
        yield folder
    finally:
        subprocess.run(["umount", "--lazy", folder], check=True)


def fill(folder):
    """Take all the free space of a small disk, and return the file that holds it."""
    filler = folder / "filler"
    with suppress(OSError), filler.open("ab", buffering=0) as file:
        for _ in range(10_000):
            file.write(bytes(4096))
    return filler


@pytest.fixture
def small_disk(rig_folder):
    """2 MB. Ask for it before a rig that should see it."""
    with mounted(rig_folder / "small", "size=2m") as folder:
        yield folder
