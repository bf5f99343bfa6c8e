"""Starting `ark` for a sample, and again if a `jit` sample cannot show that it ran compiled."""

import os
import shutil
from collections.abc import Mapping
from dataclasses import dataclass, replace

from benchlab.suites.ark import commands, inspection, jit, output
from benchlab.suites.ark.arguments import REGEX, Configuration, setting
from benchlab.suites.ark.program import Executable, Timing
from benchlab.suites.ark.toolchain import Tools
from benchlab.suites.base import Failure
from benchlab.suites.site import Site
from benchlab.targets.base import Outcome
from benchlab.text import log_lines

STAGE = "exec"
JIT_LOG = "test.ark_log"

# Exceptions are logged under `runtime`, and a file that does not load under `pandafile`.
_JIT_COMPONENTS = ("compiler", "runtime", "pandafile")
_DEOPTIMIZATION_COMPONENT = "interop"


@dataclass
class Vm:
    """`ark` as one case runs it on one side, and what its launches have shown."""

    tools: Tools
    configuration: Configuration
    executable: Executable
    allows_interpreted: bool
    deoptimizes: bool = False
    """Whether the benchmark itself makes the VM deoptimize. Logging that would cost it time."""

    def run(self, site: Site, timing: Timing) -> tuple[Outcome, int]:
        """A launch that ended well, and the number of those that were discarded before it."""
        executable = self.executable
        if not timing.uses_jit:
            return self.start(site, timing), 0
        if not executable.has_driver:
            self.warn(site, f"timing does not wait for the JIT, because {executable.obstacle}")
            return self.start(site, timing), 0

        deoptimized_before = False
        for attempt in range(jit.MAX_ATTEMPTS):
            outcome = self.start(site, replace(timing, attempt=attempt))
            log = jit.read_log(log_lines(outcome.stdout))
            doubt = self._doubt(site, log)
            if not doubt:
                return outcome, attempt
            shutil.copyfile(outcome.stdout, site.log(f"{site.sample}.discarded-{attempt + 1}.log"))
            deoptimized = bool(jit.among(executable.timed_methods, log.deoptimized))
            if deoptimized and deoptimized_before:
                self.fail_unless_allowed(site, f"{doubt}, twice in a row")
                self.deoptimizes = True
            deoptimized_before = deoptimized
        raise Failure(
            f"In none of {jit.MAX_ATTEMPTS} attempts did the timed loop start as compiled code: "
            f"{doubt}. Check --runtime-options, and the warm-up."
        )

    def start(self, site: Site, timing: Timing) -> Outcome:
        """One launch, which must end well."""
        if timing.uses_jit and self.executable.has_driver:
            outcome = self._run_with_jit_log(site, timing)
        else:
            argv = self.configuration.run_command(self.tools, self.executable, timing)
            keep_files = bool(self.configuration.runtime_options)
            outcome = commands.run(site, STAGE, argv, self._variables(site), keep_files=keep_files)
        self._check_exit(site, outcome, timing)
        return outcome

    def warn(self, site: Site, reason: str) -> None:
        mode, name = self.configuration.mode, self.executable.benchmark.name
        site.warn(f"The {mode} samples of {name} may be interpreted: {reason}.")

    def fail_unless_allowed(self, site: Site, reason: str) -> None:
        """Refuse samples that may be interpreted for a reason which the user did not choose."""
        if not self.allows_interpreted:
            raise Failure(
                f"The time may be the interpreter's: {reason}. "
                "To measure it as it is, add --allow-interpreted."
            )
        self.warn(site, reason)

    def _variables(self, site: Site) -> Mapping[str, str]:
        """The launch's environment. Under valgrind, it has the AOT file loaded at the very start.

        An AOT file needs an executable stack, which valgrind cannot grant once the VM is up.
        """
        env, aot_file = self.tools.env, self.executable.aot_file
        if not (aot_file and site.wrapper and "valgrind" in site.wrapper.words):
            return env
        # LD_PRELOAD would split a whole path at its spaces.
        folder, name = os.path.split(aot_file)
        folders = ":".join(filter(None, [env.get("LD_LIBRARY_PATH"), folder]))
        return {**env, "LD_LIBRARY_PATH": folders, "LD_PRELOAD": name}

    def _doubt(self, site: Site, log: jit.JitLog) -> str | None:
        if not log.is_visible:  # Some builds send the log to the system's.
            self.fail_unless_allowed(site, "ark wrote no log, which would tell what was compiled")
            return None
        has_regex = setting(self.configuration.runtime_options, REGEX) is not None
        doubt = jit.doubt(log, self.executable, has_regex=has_regex, deoptimizes=self.deoptimizes)
        left_out = [each for each in self.executable.timed_methods if each not in log.ready]
        if has_regex and left_out and not doubt:
            self.warn(site, f"with {REGEX}, the JIT had not compiled {', '.join(left_out)}")
        return doubt

    def _run_with_jit_log(self, site: Site, timing: Timing) -> Outcome:
        components = list(_JIT_COMPONENTS)
        if not self.deoptimizes:
            components.append(_DEOPTIMIZATION_COMPONENT)
        logged = self.configuration.also_logging(components)
        outcome = commands.run(
            site,
            STAGE,
            [*commands.MERGE_STREAMS, *logged.run_command(self.tools, self.executable, timing)],
            self.tools.env,
            keep_files=bool(self.configuration.runtime_options),
            logs=(JIT_LOG, commands.log_names(STAGE)[1]),
        )
        if outcome.stdout.exists():
            self._separate_streams(site, outcome)
        return outcome

    def _separate_streams(self, site: Site, outcome: Outcome) -> None:
        """Write the program's output and the VM's log to the files that other modes have."""
        printed, logged = map(site.log, commands.log_names(STAGE))
        with printed.open("w", encoding="utf-8") as out, logged.open("a", encoding="utf-8") as err:
            for line in log_lines(outcome.stdout):
                if output.is_log_line(line):
                    err.write(f"{line}\n")
                elif not output.is_mark(line):
                    out.write(f"{line}\n")
        users_file = setting(self.configuration.runtime_options, "log-file")
        if users_file:
            name = f"{commands.kept_files(site, STAGE)}/{os.path.basename(users_file)}"
            shutil.copyfile(logged, site.log(name))

    def _check_exit(self, site: Site, outcome: Outcome, timing: Timing) -> None:
        refusal = output.aot_refusal(outcome.lines())
        if refusal:
            raise Failure(commands.with_cause("ark did not load the AOT file.", refusal))
        reports = output.reports(log_lines(outcome.stdout))
        if "epilog" in reports:
            raise _self_check_failure(f"{reports['epilog']:.0f}")

        is_silent = not outcome.timed_out and not output.complaint(outcome.lines())
        if outcome.status == 1 and is_silent and self.configuration.sets_logging:
            # An uncaught exception also exits 1, and the user's log options can hide it.
            unlogged = self.configuration.with_logging()
            argv = unlogged.run_command(self.tools, self.executable, timing)
            again = site.run(argv, stage=inspection.STAGE, env=self.tools.env, check=False)
            cause = output.complaint(again.lines())
            if cause:
                message = commands.with_cause(f"ark ended with {outcome.ending}.", cause)
                raise Failure(message, stage=STAGE)
        # Without the driver, the wrapper prints the time and exits with what epilog returns.
        if is_silent and not self.executable.has_driver and output.times(log_lines(outcome.stdout)):
            if outcome.status == 125:
                raise _self_check_failure("a number outside 0 to 124")
            if 0 < outcome.status < 125:
                raise _self_check_failure(str(outcome.status))
        commands.check(site, outcome, tool="ark")


def _self_check_failure(value: str) -> Failure:
    return Failure(
        f"The self-check failed: epilog returned {value}, so the time does not count.", stage=STAGE
    )
