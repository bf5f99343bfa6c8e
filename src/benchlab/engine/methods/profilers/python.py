"""py-spy and memray. On this machine, benchlab installs them in sessions of their own."""

import json
import re
import shlex
from pathlib import Path

from benchlab.engine import sessions
from benchlab.engine.methods.base import Sample
from benchlab.engine.methods.profilers.base import (
    Frame,
    HeapProfiler,
    Profile,
    Profiler,
    SourceLine,
    each_file,
    in_file,
)
from benchlab.errors import BenchlabError
from benchlab.suites.base import Needs
from benchlab.suites.site import Site, Wrapper

_PY_SPY_FRAME = re.compile(r"(?P<name>.*) \((?P<file>.*?)(?::(?P<line>\d+))?\)")
_RUNTIME_FILE = re.compile(
    r"(^|/)(lib(c|m|pthread|python[\d.]*|stdc\+\+|gcc_s)[.-]|ld-linux|python[\d.]*$)|"
    r"/lib-dynload/|(^|/)(Objects|Python|Modules|Include|sysdeps|malloc|string)/[^:]*\.[chS]$"
)


class PySpy(Profiler):
    name = "py-spy"
    probe = "py-spy --version"
    languages = ("python",)
    advice = "For Python's own functions: pip install py-spy."
    _RATE = 500
    _NATIVE_RATE = 150

    def __init__(self, *, native: bool = False, sees_waits: bool = False) -> None:
        """`native` adds the frames of extensions, which takes py-spy longer for each sample."""
        self._native, self.sees_waits = native, sees_waits
        self._rate = self._NATIVE_RATE if native else self._RATE

    def is_ready(self, sample: Sample) -> bool:
        return bool(self._program(sample.site))

    def wrap(self, sample: Sample, stage: str, folder: str, seconds: float) -> Wrapper:
        words = [self._program(sample.site), "record", "--format=raw", f"--rate={self._rate}"]
        words += ["--subprocesses", "--function", "--full-filenames"]
        words += ["--native"] if self._native else []
        words += ["--idle"] if self.sees_waits else []
        record = f'{shlex.join(words)} -o "$0/$$" --'
        if stage == "service":  # The signal that stops the service would kill py-spy unwritten.
            record = f"trap '' TERM; {record} env --default-signal=TERM"
        # py-spy's status is not the command's, and is often 1 when the command has just ended.
        return Wrapper(stage, ["sh", "-c", f'{record} "$@"; true', folder], slowdown=5)

    def read(self, site: Site, folder: str, profile: Profile) -> None:
        for line in each_file(site, folder, "cat"):
            names, _, samples = line.rpartition(" ")
            # A process's frame is its command line, which may hold semicolons.
            names = re.sub(r'process \d+:".*?"(;|$)', "", names)
            if names and samples.isdecimal():
                frames = list(map(_py_spy_frame, names.split(";")))
                profile.add_frames(frames, int(samples) / self._rate)

    def _program(self, site: Site) -> str:
        if self.is_present(site):
            return self.name
        session = _install(site, self.name, None)
        return f"{session.folder}/bin/{self.name}" if session else ""


class Memray(HeapProfiler):
    """memray runs inside the user's Python, so its session is made with that interpreter."""

    name = "memray"
    probe = "python3 -c 'import memray'"
    languages = ("python",)
    advice = "For Python's own functions: pip install memray."
    is_exact = True

    def is_ready(self, sample: Sample) -> bool:
        return self._packages(sample) is not None

    def wrap(self, sample: Sample, stage: str, folder: str, seconds: float) -> Wrapper:
        settings = json.dumps([folder, self.metric, self._packages(sample)])
        wrapper = Wrapper(
            stage, env={"BENCHLAB_MEMRAY": settings, "PYTHONHASHSEED": "0"}, slowdown=30
        )
        return sample.site.with_python_hook(wrapper, Path(__file__).with_name("memray_hook.py"))

    def read(self, site: Site, folder: str, profile: Profile) -> None:
        for line in filter(None, each_file(site, folder, "cat")):
            cost, frames = json.loads(line)
            # Native code without debug information is most often a library's allocator.
            own = [
                _frame(*it)._replace(is_runtime=True) if it[1] == "<unknown>" else _frame(*it)
                for it in frames
            ]
            profile.add_frames(own, cost)

    def _packages(self, sample: Sample) -> str | None:
        """The folder that has memray. It is empty if the user's Python has its own."""
        site, command = sample.site, sample.measured_steps[-1].command
        named = (word for word in command.argv if re.fullmatch(r"\S*python[\d.]*", word))
        python = shlex.quote(next(named, "python3"))
        question = "import sys; print(sys.executable); import memray; print('has it')"
        script = f"cd {shlex.quote(command.cwd or '.')}; {python} -c {shlex.quote(question)}; true"
        interpreter, *answer = site.once(script, lambda: site.shell(script)).splitlines() or [""]
        if answer:
            return ""
        session = _install(site, self.name, interpreter) if interpreter else None
        return str(next(Path(session.folder).glob("lib/*/site-packages"))) if session else None


def _install(site: Site, package: str, python: str | None) -> sessions.Session | None:
    def install() -> sessions.Session | None:
        needs = Needs([package], python and str(Path(python).resolve()))
        try:
            return sessions.ensure(package, needs, site.shared.target.settings.notify)
        except BenchlabError as error:
            site.warn(f"{package} cannot be installed. {error}")
            return None

    return site.once(("install", package, python), install) if site.local else None


def _py_spy_frame(text: str) -> Frame:
    match = _PY_SPY_FRAME.fullmatch(text)
    return _frame(match["name"], match["file"], int(match["line"] or 0)) if match else Frame(text)


def _frame(function: str, file: str, line: int) -> Frame:
    is_runtime = bool(_RUNTIME_FILE.search(file)) or function.startswith(("0x", "<unknown"))
    source = SourceLine(file, line) if line else None
    name = re.sub(r"\.(cpython-[\w-]+|abi3)\.so\)$", ")", in_file(function, file))
    return Frame(name, source, is_runtime)
