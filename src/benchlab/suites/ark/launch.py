"""One benchmark in one configuration: compile it once, and run it for each sample."""

import shlex
import shutil
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from urllib.parse import quote

from benchlab.errors import BadInput
from benchlab.suites.ark import output
from benchlab.suites.ark.arguments import Configuration
from benchlab.suites.ark.sources import Program
from benchlab.suites.ark.toolchain import Toolchain, Tools
from benchlab.suites.base import Failure, Launch, Measurement, Result, Skip
from benchlab.suites.site import Site
from benchlab.targets.base import Outcome
from benchlab.text import log_lines

COARSE_SECONDS = 0.1
"""Below this, one tick of a millisecond clock is more than 1%."""

_LOGS = {"compile": "asm", "aot": "aot", "exec": "ark"}
"""By stage, the original script's name for its logs."""

_HINTS = {
    'Invalid option "load-runtimes"': "For a VM without the ETS plugin, add --runtime core.",
    "error while loading": "Give the libraries' folder with --libdir.",
    "Failed to load AoT": "Options such as gc-type must be the same in --aot-options and --runtime-options.",
}


@dataclass(frozen=True, kw_only=True)
class ArkLaunch(Launch):
    program: Program
    toolchain: Toolchain
    configuration: Configuration

    def prepare(self, site: Site) -> Mapping[str, Measurement]:
        tools = self.toolchain.install(site)
        if reason := self.configuration.obstacle(tools):
            raise Skip(reason)
        metrics = self._assemble(site, tools)
        return (
            metrics | self._compile_ahead(site, tools)
            if self.configuration.mode == "aot"
            else metrics
        )

    def measure(self, site: Site, seed: int) -> Iterator[Result]:
        tools = self.toolchain.install(site)
        argv = self.configuration.run_line(tools, self._file(site, "abc"), self._file(site, "an"))
        seconds = self._seconds(site, _run(site, "exec", argv, tools.env))
        if seconds < COARSE_SECONDS and self.program.counts_milliseconds:
            site.warn(
                f"{self.name} took under {COARSE_SECONDS:g} s, and the wrapper's millisecond clock is too coarse "
                "for that: one tick is over 1%. Do more work in each round, or give a --wrapper with more rounds."
            )
        per_round = Measurement(seconds * 1e9 / self.program.rounds, "ns")
        details = {"on_skiplist": True} if self.expected_to_fail else {}
        yield Result(
            {"time": Measurement(seconds, "s"), "ns_per_round": per_round}, details=details
        )

    def _file(self, site: Site, extension: str) -> str:
        """The same in every configuration. ARK splits lists of files on commas and colons, hence the quoting."""
        return f"{site.folder('benchmarks/' + quote(self.name, errors='replace'))}/test.{extension}"

    def _assemble(self, site: Site, tools: Tools) -> dict[str, Measurement]:
        text, bytecode = self._file(site, "pa"), self._file(site, "abc")
        copy = site.log("test.pa")
        copy.write_bytes(self.program.content)
        site.once(text, partial(site.put, {text: copy}))
        outcome = _run_once(site, "compile", [tools.ark_asm, text, bytecode], tools.assembler_env)
        if outcome.status and (error := output.source_error(outcome.lines())):
            source, line = self.program.origin(error.line)
            contract = " A body defines A, B, prolog, test_1, test_2 and epilog."
            advice = contract if source is self.program.wrapper else ""
            raise Failure(
                f"{source.path}, line {line}, column {error.column}: {error.message}{advice}"
            )
        _check(site, outcome)
        return {
            "compile_time": Measurement(outcome.wall_time, "s"),
            "code_size": _size(site, bytecode),
        }

    def _compile_ahead(self, site: Site, tools: Tools) -> dict[str, Measurement]:
        if "," in site.root:
            raise BadInput(
                f"ark_aot would split {site.root} at its comma. Name another folder with --workdir."
            )
        code = self._file(site, "an")
        argv = self.configuration.compile_line(tools, self._file(site, "abc"), code)
        outcome = _run_once(site, "aot", argv, tools.env)
        _check(site, outcome)
        return {
            "aot_compile_time": Measurement(outcome.wall_time, "s"),
            "aot_code_size": _size(site, code),
        }

    def _seconds(self, site: Site, outcome: Outcome) -> float:
        if refusal := output.aot_refusal(outcome.lines()):
            raise Failure(_explained("ark did not load the AOT file.", refusal))
        found = output.times(log_lines(outcome.stdout))
        if (
            found
            and 0 < outcome.status < 126
            and not outcome.timed_out
            and not output.complaint(outcome.lines())
        ):
            raise Failure(
                f"The self-check failed: epilog returned {outcome.status}, so the time does not count."
            )
        _check(site, outcome)
        if not found:
            raise Failure("ark ended with exit status 0, but printed no time.")
        if found[0] < 0:
            raise Failure(
                f"The time is {found[0]:g} s: the target's clock was set back during the run."
            )
        if len(found) > 1:
            site.warn(f"{self.name} prints more than one number. The first is taken as its time.")
        return found[0]


def _log_names(stage: str) -> tuple[str, str]:
    return f"test.{_LOGS[stage]}_out", f"test.{_LOGS[stage]}_err"


def _run(site: Site, stage: str, argv: list[str], env: Mapping[str, str]) -> Outcome:
    return site.run(argv, stage=stage, env=env, check=False, logs=_log_names(stage))


def _run_once(site: Site, stage: str, argv: list[str], env: Mapping[str, str]) -> Outcome:
    """Run a command that configurations share. Each of them gets the logs."""
    outcome = site.once(tuple(argv), partial(_run, site, stage, argv, env))
    for log, name in zip((outcome.stdout, outcome.stderr), _log_names(stage), strict=True):
        if log.exists() and log != (own := site.log(name)):
            shutil.copyfile(log, own)
    return outcome


def _check(site: Site, outcome: Outcome) -> None:
    try:
        site.check(outcome)
    except Failure as failure:
        cause = output.complaint(outcome.lines())
        raise Failure(_explained(str(failure), cause), timed_out=failure.timed_out) from None


def _explained(message: str, cause: str | None) -> str:
    if not cause:
        return message
    return " ".join(
        [
            message,
            f"{cause.rstrip('.')}.",
            *(hint for sign, hint in _HINTS.items() if sign in cause),
        ]
    )


def _size(site: Site, file: str) -> Measurement:
    quoted = shlex.quote(file)
    size = int(site.shell(f"if [ -f {quoted} ]; then wc -c <{quoted}; fi").strip() or 0)
    if not size and not site.dry:
        raise Failure(f"It ended with exit status 0, but wrote no {file.rpartition('/')[2]}.")
    return Measurement(size, "B")
