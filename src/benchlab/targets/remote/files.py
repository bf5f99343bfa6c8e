"""Moving files to and from a remote target. Sent files pass through a cache, named by content."""

import errno
import hashlib
import shlex
import shutil
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from benchlab.errors import BadInput, LabFault, LinkLost
from benchlab.results.cases import batches
from benchlab.targets import archive
from benchlab.targets.hops.base import TRANSFER_TIMEOUT
from benchlab.targets.remote.link import RunnerLink
from benchlab.targets.scripts import script_call
from benchlab.targets.tree import Tree

SMALL_BYTES = 1 << 20
"""Files up to this size travel together in one tar file."""
CACHE_DAYS = 14
WORDS_PER_COMMAND = 200
ALGORITHMS = {"sha256sum": "sha256", "sha1sum": "sha1", "shasum": "sha1", "md5sum": "md5"}
EXECUTABLE_SUFFIX = ".x"
"""The end of an executable file's name in the cache, because hard links share their mode."""


class Files:
    def __init__(self, link: RunnerLink, cache_parent: str) -> None:
        self._link = link
        self._cache_parent = cache_parent
        self._cache = ""
        self._verified: set[str] = set()
        """The names in the cache whose content this link has checked."""

    def put(self, files: Mapping[str, Path], *, linked: bool = False) -> None:
        """Copy files to the target. `linked` files, which nobody may change, are hard links."""
        tree = Tree(self._link.hop.settings.scratch.parent.resolve())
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
        where = self._link.hop.name
        copy = self._link.new_path()
        script = script_call("files", "copy_for_download", source, copy, self._hasher)
        kind, *digest = self._script(script).split()
        if kind == "nothing":
            raise FileNotFoundError(errno.ENOENT, f"No such file or directory on {where}", source)
        with self._link.scratch_file() as path:
            self._link.download(copy, path)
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
        return f"incoming-{self._link.token}"

    def _send(self, sources: Mapping[str, Path]) -> None:
        """Add files to the cache under these names."""
        if not sources:
            return
        link = self._link
        folder = f"{self._cache}/{self._incoming}"
        note = shlex.quote(f"{link.setup.home}/incoming")  # For the runner's `finish`.
        self._in_cache(
            f"printf %s {shlex.quote(folder)} >{note}",
            f"rm -rf {self._incoming}",
            f"mkdir {self._incoming}",
        )
        steps = [f"cd {self._incoming}"]
        small = {name: path for name, path in sources.items() if path.stat().st_size <= SMALL_BYTES}
        if len(small) > 1:
            with archive.packed(small, scratch=link.scratch()) as bundle:
                link.upload(bundle, f"{folder}/bundle")
            steps += ["tar -xmof bundle", "rm bundle"]
        else:
            small = {}
        for name in sources.keys() - small.keys():
            link.hop.check_aborted()
            link.upload(sources[name].absolute(), f"{folder}/{name}")
        executables = {name for name in sources if name.endswith(EXECUTABLE_SUFFIX)}
        steps += _commands("chmod 755", executables)
        steps += _commands("chmod 644", sources.keys() - executables)
        steps += [f"{line} .." for line in _commands("mv -f", sources)]
        self._in_cache(*steps, "cd ..", f"rmdir {self._incoming}")
        damaged = self._missing(sources)
        if damaged:
            raise LabFault(
                f"{sources[min(damaged)]} changed, or was damaged on its way to "
                f"{link.hop.name}. Try again."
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
            script = script_call("files", "open_cache", self._cache_parent, CACHE_DAYS)
            self._cache = self._script(script).removesuffix("\n")
        return self._script(f"cd {shlex.quote(self._cache)}", *lines)

    def _script(self, *lines: str) -> str:
        reply = self._link.script("\n".join(["set -e", *lines]), TRANSFER_TIMEOUT)
        if reply.status:
            where = self._link.hop.name
            raise LabFault(f"Cannot move files to or from {where}. {reply.error_text}")
        return reply.out

    @property
    def _hasher(self) -> str:
        if not self._link.setup.hasher:
            raise LabFault(
                f"{self._link.hop.name} has none of {', '.join(ALGORITHMS)} to check files with."
            )
        return self._link.setup.hasher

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
    parts = batches(list(arguments), WORDS_PER_COMMAND)
    return [f"{command} {shlex.join(words)}" for words in parts]
