"""What one launch used on one side, sorted out from the accesses that the tracer logged."""

import os
import re
import stat
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from benchlab.targets.trace import Access

SCRIPT_SUFFIXES = (
    *(".py", ".js", ".mjs", ".cjs", ".ts", ".rb", ".pl", ".pm", ".lua", ".php", ".tcl", ".R"),
    *(".jl", ".sh", ".bash", ".awk", ".jar", ".class", ".dll", ".beam", ".wasm"),
)
"""An interpreter only reads these files, and yet they are code."""

SYSTEM_FOLDERS = ("/usr/", "/lib/", "/lib64/", "/bin/", "/sbin/", "/etc/", "/nix/store/")

_BYTECODE = re.compile(r"(.*)/__pycache__/([^/]+?)\.[a-z]+-?\d+[^/]*\.pyc")
_TOOLS_OWN = re.compile(
    r"/__pycache__(/|$)"
    r"|/[0-9a-f]{2}/[0-9a-f]{64}-[ad](/|$)|/go-build/trim\.txt$|/go/telemetry/"
    r"|/\.fingerprint/|/\.rustc_info\.json$|/\.global-cache$|/\.ninja_(log|deps)$"
)
"""What Python, Go, cargo and Ninja remember of other files, which the footprint has too."""

_SYSTEM_SERVERS = re.compile(r"port (0|9|53|65535)|(/var)?/run/(nscd|systemd)/.*|/var/lib/sss/.*")
"""Name look-ups, the probes that sort their answers, and the system's log."""
_FIRST_FREE_PORT = 32768


@dataclass
class Footprint:
    """Paths are absolute and without links. A file that the launch made itself is no input."""

    work: str
    """The side's work folder."""
    commands: set[str] = field(default_factory=set)
    inputs: dict[str, tuple[int, ...]] = field(default_factory=dict)
    """The files that it executed, loaded or read, each with its `version` before that."""
    programs: set[str] = field(default_factory=set)
    """The files that it executed or loaded, also those that it made."""
    looked_at: dict[str, tuple[int, ...]] = field(default_factory=dict)
    listed: set[str] = field(default_factory=set)
    links: dict[str, str] = field(default_factory=dict)
    """The target of each path that had a link in it."""
    made: set[str] = field(default_factory=set)
    rewritten: set[str] = field(default_factory=set)
    """The files that it opened to change them."""
    installed: set[str] = field(default_factory=set)
    """The code that its setups made, and its other commands ran."""
    unseen: str = ""
    """Why it may have used more than this, if it may."""

    def add(self, setup: Sequence[Access], rest: Sequence[Access]) -> None:
        for access in setup:
            self._add(access)
        from_setup = set(self.made)
        for access in rest:
            self._add(access)
            if access.kind == "make":
                from_setup.discard(access.path)
            elif access.path in from_setup and self.is_code(access.path):
                self.installed.add(access.path)
        for address in _foreign_servers([*setup, *rest]):
            self.unseen = self.unseen or f"it talks to a process that it did not start ({address})"

    def is_code(self, path: str) -> bool:
        if path in self.programs or path.endswith(SCRIPT_SUFFIXES):
            return True
        return path in self.inputs and _is_script(path, self.inputs[path][0])

    @property
    def code(self) -> list[str]:
        """The inputs that are programs, libraries or scripts."""
        return sorted(filter(self.is_code, self.inputs))

    def _add(self, access: Access) -> None:
        kind, path = access.kind, access.path
        if kind in ("hidden", "disturbed"):
            self.unseen = self.unseen or path
        elif kind == "read" and (source := _BYTECODE.fullmatch(path)):
            # Python does not open a module whose bytecode is up to date.
            for read in accesses_of([f"{source[1]}/{source[2]}.py"]):
                self._add(read)
        elif kind not in ("bind", "connect") and not _TOOLS_OWN.search(path):
            self._add_file(access)

    def _add_file(self, access: Access) -> None:
        kind, path = access.kind, access.path
        if kind == "run":
            self.programs.add(path)
        if kind == "make":
            self.made.add(path)
        elif kind == "write":
            self.rewritten.add(path)
        elif path not in self.made:
            if access.named and os.path.normpath(access.named) != path:
                self.links[os.path.normpath(access.named)] = path
            if kind == "list":
                self.listed.add(path)
            elif kind == "look" or not stat.S_ISREG(access.version[0]):
                self.looked_at.setdefault(path, access.version)
            else:
                self.inputs.setdefault(path, access.version)


def version_of(path: str) -> tuple[int, ...]:
    """A file's mode, size and modification time, as the tracer logs them. Empty if it is gone."""
    try:
        status = os.stat(path)
    except OSError:
        return ()
    return status.st_mode, status.st_size, status.st_mtime_ns


def accesses_of(places: Iterable[str]) -> Iterator[Access]:
    """Stands in for a trace: each of these files, or of these folders' files, is taken as used."""
    for place in places:
        below = (f"{folder}/{name}" for folder, _, names in os.walk(place) for name in names)
        for path in map(os.path.realpath, [place, *below]):
            version = version_of(path)
            if version and stat.S_ISREG(version[0]):
                is_program = version[0] & stat.S_IXUSR or re.search(r"\.so(\.|$)", path)
                yield Access("run" if is_program else "read", path, "", version)


def is_within(path: str, folder: str | os.PathLike[str]) -> bool:
    return f"{path}/".startswith(f"{folder}/")


def _is_script(path: str, mode: int) -> bool:
    if not mode & stat.S_IXUSR or not os.access(path, os.R_OK):
        return False
    with open(path, "rb") as file:
        return file.read(2) == b"#!"


def _foreign_servers(accesses: Sequence[Access]) -> Iterator[str]:
    """A server or a pipe's reader from elsewhere, such as Docker's daemon, is not traced."""
    own = {access.path for access in accesses if access.kind in ("bind", "make")}
    for address in (access.path for access in accesses if access.kind == "connect"):
        kind, _, port = address.partition(" ")
        is_any_port = "port 0" in own and kind == "port" and int(port) >= _FIRST_FREE_PORT
        if address not in own and not is_any_port and not _SYSTEM_SERVERS.fullmatch(address):
            yield address
