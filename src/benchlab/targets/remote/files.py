"""Moving files to and from a remote target. What goes there passes through a cache, named by content."""

import hashlib
import os
import shlex
import shutil
import tarfile
from collections.abc import Collection, Iterable, Iterator, Mapping
from itertools import islice
from pathlib import Path, PurePosixPath

from benchlab.errors import BadInput, LabFault
from benchlab.targets.hops.base import TRANSFER_TIMEOUT
from benchlab.targets.remote.session import Session
from benchlab.targets.tree import Tree

SMALL_BYTES = 1 << 20
"""Files up to this size travel together."""
CACHE_DAYS = 14
ALGORITHMS = {"sha256sum": "sha256", "sha1sum": "sha1", "shasum": "sha1", "md5sum": "md5"}


class Files:
    def __init__(self, session: Session, parent: str) -> None:
        self._session, self._parent = session, parent
        self._cache = ""
        self._known: set[str] = set()

    def put(self, files: Mapping[str, Path], *, linked: bool = False) -> None:
        """`linked` files, which nobody may change, share their space with the cache where hard links are allowed."""
        tree = Tree(self._session.hop.settings.scratch.parent.resolve())
        for destination, source in files.items():
            tree.add(destination, source)
        names = {destination: self._name(source) for destination, source in tree.files.items()}
        self._supply({name: tree.files[destination] for destination, name in names.items()})
        place = 'ln "$@" 2>/dev/null || cp "$@"' if linked else 'cp "$@"'
        self._in_cache(
            f"place() {{ {place}; }}",
            *_batches("mkdir -p", sorted(tree.folders)),
            *_batches("rm -f", names),
            *(shlex.join(["place", name, destination]) for destination, name in names.items()),
        )

    def get(self, source: str, destination: Path) -> None:
        there, copy = shlex.quote(source), self._session.new_path()
        kind, *digest = self._script(
            f"copy={shlex.quote(copy)}; cd work",
            f'if [ -d {there} ]; then echo folder; tar -cf "$copy" -C {there} .',
            f'elif [ -x {there} ]; then echo program; cat {there} >"$copy"',
            f'elif [ -e {there} ]; then echo file; cat {there} >"$copy"',
            "else echo nothing; exit; fi",
            f'{self._hasher} <"$copy"',
        ).split()
        if kind == "nothing":
            raise FileNotFoundError(
                2, f"No such file or directory on {self._session.hop.name}", source
            )
        with self._session.scratch_file() as path:
            self._session.download(copy, path)
            self._script(shlex.join(["rm", "-f", copy]))
            if self._digest(path) != digest[0]:
                raise LabFault(f"{source} was damaged on its way from {self._session.hop.name}.")
            destination.parent.mkdir(parents=True, exist_ok=True)
            if kind == "folder":
                unpack(path, destination)
            else:
                shutil.move(path, destination)
                destination.chmod(destination.stat().st_mode | (0o111 if kind == "program" else 0))

    def _supply(self, sources: Mapping[str, Path]) -> None:
        """Have these files in the cache. It is never trusted: a power cut may have left a file half written."""
        if missing := self._missing(sources.keys() - self._known):
            self._send({name: sources[name] for name in missing})
            if damaged := self._missing(missing):
                where = self._session.hop.name
                raise LabFault(
                    f"{sources[min(damaged)]} changed, or was damaged on its way to {where}. Try again."
                )
        self._known.update(sources)

    def _missing(self, names: Collection[str]) -> set[str]:
        if not names:
            return set()
        checks = [*_batches("touch -c", names), *_batches(self._hasher, names)]
        rows = map(
            str.split, self._in_cache(*(f"{line} 2>/dev/null || :" for line in checks)).splitlines()
        )
        return set(names) - {name for digest, name in rows if name.partition(".")[0] == digest}

    def _send(self, sources: Mapping[str, Path]) -> None:
        """Through a folder of this run's own, so that others never see half a file."""
        session, incoming = self._session, f"incoming-{self._session.token}"
        self._in_cache(f"rm -rf {incoming}", f"mkdir {incoming}")
        small = {name: path for name, path in sources.items() if path.stat().st_size <= SMALL_BYTES}
        small = small if len(small) > 1 else {}
        for name in sources.keys() - small.keys():
            session.check_aborted()
            session.upload(sources[name].absolute(), f"{self._cache}/{incoming}/{name}")
        if small:
            with session.scratch_file() as bundle:
                _pack(small, bundle)
                session.upload(bundle, f"{self._cache}/{incoming}/bundle")
        self._in_cache(
            f"cd {incoming}",
            *(["tar -xmof bundle", "rm bundle"] if small else []),
            *_batches("chmod 755", (name for name in sources if name.endswith(".x"))),
            *_batches("chmod 644", (name for name in sources if not name.endswith(".x"))),
            *(f"{line} .." for line in _batches("mv -f", sources)),
            f"cd .. && rmdir {incoming}",
        )

    def _in_cache(self, *lines: str) -> str:
        self._cache = self._cache or self._open_cache()
        return self._script(f"cd {shlex.quote(self._cache)}", *lines)

    def _open_cache(self) -> str:
        return self._script(
            "set -- $(ls -nd .)",  # toybox's `id` fails for a user without a name.
            f"cache={shlex.quote(self._parent)}/benchlab-cache-$3",
            f'mkdir -p {shlex.quote(self._parent)}; mkdir -m 700 "$cache" 2>/dev/null || :',
            '[ -O "$cache" ] && [ ! -h "$cache" ] || { echo "$cache is not a folder of this user." >&2; exit 1; }',
            f'find "$cache" -type f -mtime +{CACHE_DAYS} -exec rm -f {{}} + 2>/dev/null || :',
            'cd "$cache"; pwd',
        ).removesuffix("\n")

    def _script(self, *lines: str) -> str:
        reply = self._session.script("\n".join(["set -e", *lines]), TRANSFER_TIMEOUT)
        if reply.status:
            raise LabFault(
                f"Cannot move files to or from {self._session.hop.name}. {reply.complaint}"
            )
        return reply.out

    @property
    def _hasher(self) -> str:
        if not self._session.setup.hasher:
            raise LabFault(
                f"{self._session.hop.name} has none of {', '.join(ALGORITHMS)} to check files with."
            )
        return self._session.setup.hasher

    def _name(self, source: Path) -> str:
        if source.exists() and not source.is_file():
            raise BadInput(f"{source} is neither a file nor a folder, so it cannot be sent.")
        return self._digest(source) + (".x" if source.stat().st_mode & 0o111 else "")

    def _digest(self, path: Path) -> str:
        with path.open("rb") as file:
            return hashlib.file_digest(file, ALGORITHMS[self._hasher]).hexdigest()


def _batches(command: str, words: Iterable[str]) -> Iterator[str]:
    rest = iter(words)
    while batch := list(islice(rest, 200)):
        yield f"{command} {shlex.join(batch)}"


def _pack(files: Mapping[str, Path], bundle: Path) -> None:
    with tarfile.open(bundle, "w", format=tarfile.USTAR_FORMAT) as archive:
        for name, path in files.items():
            with path.open("rb") as file:
                member = tarfile.TarInfo(name)
                member.size = os.fstat(file.fileno()).st_size
                archive.addfile(member, file)


def unpack(bundle: Path, folder: Path) -> None:
    """Only files and folders, and only inside this folder, whatever the target put in the archive."""
    with tarfile.open(bundle, "r:") as archive:
        for member in archive:
            if member.name.startswith("/") or ".." in PurePosixPath(member.name).parts:
                continue
            path = folder / member.name
            if member.isdir():
                path.mkdir(parents=True, exist_ok=True)
                continue
            try:
                content = archive.extractfile(member)
            except (KeyError, RecursionError):  # A link that leads out of the archive, or nowhere.
                continue
            if content:
                with path.open("wb") as file:
                    shutil.copyfileobj(content, file)
                path.chmod(0o755 if member.mode & 0o111 and not member.issym() else 0o644)
