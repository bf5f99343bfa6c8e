"""Masks files of any size. A secret becomes as many asterisks, so a file keeps its layout."""

import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from benchlab.masking.secrets import known

BLOCK_BYTES = 1 << 20


class PrivateFolder:
    """A temporary folder for output that is not masked yet. It never outlives this process."""

    def __init__(self) -> None:
        self.path = Path(tempfile.mkdtemp(prefix="benchlab-output-"))
        # The input of this shell closes when this process ends, also after `kill -9`.
        self._remover = subprocess.Popen(
            ["/bin/sh", "-c", 'read -r _; command -p rm -rf "$0"', self.path],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            cwd="/",
            start_new_session=True,
        )

    def close(self) -> None:
        shutil.rmtree(self.path, ignore_errors=True)
        self._remover.kill()
        self._remover.communicate()


@contextmanager
def masked_log(log: Path) -> Iterator[Path]:
    """A private file for a program's output. However the block ends, the log gets it masked."""
    with closing(PrivateFolder()) as folder:
        output = folder.path / "output"
        output.touch()
        try:
            yield output
        finally:
            if output.exists():
                copy_masked(output, log)


def _masked_bytes(data: bytes) -> bytes:
    text = data.decode(errors="surrogateescape")
    spans = [span for span in known().spans(text) if text[span[0] : span[1]] != span[2]]
    if not spans:
        return data
    pieces, done = [], 0
    for start, end, _ in sorted(spans):
        if end > done:
            secret = text[max(start, done) : end]
            pieces += [text[done:start], "*" * len(secret.encode(errors="surrogateescape"))]
            done = end
    return "".join([*pieces, text[done:]]).encode(errors="surrogateescape")


def has_secret(file: Path) -> bool:
    return any(true != masked for true, masked in _blocks(file))


def copy_masked(source: Path, destination: Path) -> None:
    """The destination is replaced and not overwritten, because it may be a hard link."""
    partial = destination.with_name(f".masked-{os.urandom(8).hex()}")
    try:
        with partial.open("wb") as file:
            file.writelines(masked for _, masked in _blocks(source))
        shutil.copymode(source, partial)
        partial.replace(destination)
    finally:
        partial.unlink(missing_ok=True)


def mask_in_place(top: Path) -> None:
    """Mask a file, or the files in a folder and their names. Links are not followed."""
    if top.is_symlink():
        return
    with suppress(PermissionError, FileNotFoundError):
        if top.is_dir():
            for path in list(top.iterdir()):
                mask_in_place(path)
                name = known().mask(path.name).replace("*", "_")
                if name != path.name.replace("*", "_"):
                    path.replace(path.with_name(name))
        elif top.is_file() and has_secret(top):
            copy_masked(top, top)


def _blocks(path: Path) -> Iterator[tuple[bytes, bytes]]:
    """Each block as it is, and masked. It is masked with its margins, so no secret is cut."""
    margin = known().reach
    with path.open("rb", buffering=0) as file:
        size = os.fstat(file.fileno()).st_size
        for start in range(0, size, BLOCK_BYTES):
            before = min(start, margin)
            length = before + min(BLOCK_BYTES + margin, size - start)
            window = os.pread(file.fileno(), length, start - before)
            block = slice(before, before + BLOCK_BYTES)
            yield window[block], _masked_bytes(window)[block]
