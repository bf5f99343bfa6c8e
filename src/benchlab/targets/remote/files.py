"""Moving files to and from a remote target. Sent files pass through a cache, named by content."""

import errno
import hashlib
import shlex
import shutil
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from benchlab.errors import BadInput, LabFault, LinkLost
from benchlab.targets import archive
from benchlab.targets.hops.base import TRANSFER_TIMEOUT
from benchlab.targets.remote.session import Session
from benchlab.targets.tree import Tree

SMALL_BYTES = 1 << 20
"""Files up to this size travel together in one tar file."""
CACHE_DAYS = 14
WORDS_PER_COMMAND = 200
ALGORITHMS = {"sha256sum": "sha256", "sha1sum": "sha1", "shasum": "sha1", "md5sum": "md5"}
EXECUTABLE_SUFFIX = ".x"
"""Ends the cache name of an executable file, because hard links share their mode."""

_OPEN_CACHE = """\
set -- $(ls -nd .)  # $3 is the user's id. toybox's `id` fails for a user without a name.
cache={parent}/benchlab-cache-$3
mkdir -p {parent}
mkdir -m 700 "$cache" 2>/dev/null || :
if [ ! -O "$cache" ] || [ -h "$cache" ]; then
    echo "$cache is not a folder of this user." >&2
    exit 1
fi
find "$cache" -type f -mtime +{days} -exec rm -f {{}} + 2>/dev/null || :
cd "$cache"
pwd
"""

_COPY_FOR_DOWNLOAD = """\
cd work
if [ -d {source} ]; then echo folder; tar -cf {copy} -C {source} .
elif [ -x {source} ]; then echo program; cat {source} >{copy}
elif [ -e {source} ]; then echo file; cat {source} >{copy}
else echo nothing; exit
fi
{hasher} <{copy}
"""


class Files:
    def __init__(self, session: Session, cache_parent: str) -> None:
        self._session = session
        self._cache_parent = cache_parent
        self._cache = ""
        self._verified: set[str] = set()
        """The names in the cache whose content this session has checked."""

    def put(self, files: Mapping[str, Path], *, linked: bool = False) -> None:
        """Copy files to the target. `linked` files, which nobody may change, are hard links."""
        tree = Tree(self._session.hop.settings.scratch.parent.resolve())
        for destination, source in files.items():
            tree.add(destination, source)
        names = {place: self._cache_name(source) for place, source in tree.files.items()}
        sources = {name: tree.files[place] for place, name in names.items()}
        missing = self._missing(sources.keys() - self._verified)
        try:
            self._send({name: sources[name] for name in missing})
            self._verified.update(sources)
            self._copy_from_cache(names, tree.folders, linked=linked)
        except LinkLost:
            raise
        except LabFault:
            # The cache outlives the run, so it must not keep what may have filled the disk.
            self._verified -= missing
            with suppress(LabFault):
                self._in_cache(f"rm -rf {self._incoming}", *_commands("rm -f", missing))
            raise

    def get(self, source: str, destination: Path) -> None:
        where = self._session.hop.name
        copy = self._session.new_path()
        script = _COPY_FOR_DOWNLOAD.format(
            source=shlex.quote(source), copy=shlex.quote(copy), hasher=self._hasher
        )
        kind, *digest = self._script(script).split()
        if kind == "nothing":
            raise FileNotFoundError(errno.ENOENT, f"No such file or directory on {where}", source)
        with self._session.scratch_file() as path:
            self._session.download(copy, path)
            self._script(shlex.join(["rm", "-f", copy]))
            if self._digest(path) != digest[0]:
                raise LabFault(f"{source} was damaged on its way from {where}.")
            destination.parent.mkdir(parents=True, exist_ok=True)
            if kind == "folder":
                archive.unpack(path, destination)
            else:
                shutil.move(path, destination)
            if kind == "program":
                destination.chmod(destination.stat().st_mode | 0o111)

    def _missing(self, names: Collection[str]) -> set[str]:
        """The names that the cache lacks or holds damaged, as after a power cut."""
        if not names:
            return set()
        checks = [*_commands("touch -c", names), *_commands(self._hasher, names)]
        listing = self._in_cache(*(f"{line} 2>/dev/null || :" for line in checks))
        missing = set(names)
        for line in listing.splitlines():
            digest, name = line.split()
            if name.removesuffix(EXECUTABLE_SUFFIX) == digest:
                missing.discard(name)
        return missing

    @property
    def _incoming(self) -> str:
        """Uploads go to this folder in the cache first, so that other runs see only whole files."""
        return f"incoming-{self._session.token}"

    def _send(self, sources: Mapping[str, Path]) -> None:
        """Add files to the cache under these names."""
        if not sources:
            return
        session = self._session
        folder = f"{self._cache}/{self._incoming}"
        note = shlex.quote(f"{session.setup.home}/incoming")  # For the runner's `finish`.
        self._in_cache(
            f"printf %s {shlex.quote(folder)} >{note}",
            f"rm -rf {self._incoming}",
            f"mkdir {self._incoming}",
        )
        steps = [f"cd {self._incoming}"]
        small = {name: path for name, path in sources.items() if path.stat().st_size <= SMALL_BYTES}
        if len(small) > 1:
            with archive.packed(small, scratch=session.scratch()) as bundle:
                session.upload(bundle, f"{folder}/bundle")
            steps += ["tar -xmof bundle", "rm bundle"]
        else:
            small = {}
        for name in sources.keys() - small.keys():
            session.check_aborted()
            session.upload(sources[name].absolute(), f"{folder}/{name}")
        executables = {name for name in sources if name.endswith(EXECUTABLE_SUFFIX)}
        steps += _commands("chmod 755", executables)
        steps += _commands("chmod 644", sources.keys() - executables)
        steps += [f"{line} .." for line in _commands("mv -f", sources)]
        self._in_cache(*steps, "cd ..", f"rmdir {self._incoming}")
        damaged = self._missing(sources)
        if damaged:
            raise LabFault(
                f"{sources[min(damaged)]} changed, or was damaged on its way to "
                f"{session.hop.name}. Try again."
            )

    def _copy_from_cache(
        self, names: Mapping[str, str], folders: Iterable[str], *, linked: bool
    ) -> None:
        """`names` gives the cache's name for each destination."""
        place = 'ln "$@" 2>/dev/null || cp "$@"' if linked else 'cp "$@"'
        self._in_cache(
            f"place() {{ {place}; }}",
            *_commands("mkdir -p", sorted(folders)),
            *_commands("rm -f", names),
            *(shlex.join(["place", name, destination]) for destination, name in names.items()),
        )

    def _in_cache(self, *lines: str) -> str:
        if not self._cache:
            script = _OPEN_CACHE.format(parent=shlex.quote(self._cache_parent), days=CACHE_DAYS)
            self._cache = self._script(script).removesuffix("\n")
        return self._script(f"cd {shlex.quote(self._cache)}", *lines)

    def _script(self, *lines: str) -> str:
        reply = self._session.script("\n".join(["set -e", *lines]), TRANSFER_TIMEOUT)
        if reply.status:
            where = self._session.hop.name
            raise LabFault(f"Cannot move files to or from {where}. {reply.error_text}")
        return reply.out

    @property
    def _hasher(self) -> str:
        if not self._session.setup.hasher:
            raise LabFault(
                f"{self._session.hop.name} has none of {', '.join(ALGORITHMS)} to check files with."
            )
        return self._session.setup.hasher

    def _cache_name(self, source: Path) -> str:
        if source.exists() and not source.is_file():
            raise BadInput(f"{source} is neither a file nor a folder, so it cannot be sent.")
        if source.stat().st_mode & 0o111:
            return self._digest(source) + EXECUTABLE_SUFFIX
        return self._digest(source)

    def _digest(self, path: Path) -> str:
        with path.open("rb") as file:
            return hashlib.file_digest(file, ALGORITHMS[self._hasher]).hexdigest()


def _commands(command: str, arguments: Iterable[str]) -> list[str]:
    """Shell lines that apply a command to all arguments, as xargs does."""
    words = list(arguments)
    return [
        f"{command} {shlex.join(words[start : start + WORDS_PER_COMMAND])}"
        for start in range(0, len(words), WORDS_PER_COMMAND)
    ]
