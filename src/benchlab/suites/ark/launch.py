"""One benchmark in one configuration: compile it once, check it, and run it for each sample."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial

from benchlab.suites.ark import commands, compilers, inspection, output
from benchlab.suites.ark.arguments import Configuration
from benchlab.suites.ark.arkts import ArkTsBenchmark
from benchlab.suites.ark.assembly import AssemblyBenchmark
from benchlab.suites.ark.compilers import Compiled
from benchlab.suites.ark.options import ArkOptions
from benchlab.suites.ark.program import JIT_TIMEOUT, NANOSECONDS, Benchmark, Executable
from benchlab.suites.ark.toolchain import ArkToolchain, Tools
from benchlab.suites.base import Failure, Launch, Measurement, Result, Skip
from benchlab.suites.site import Site
from benchlab.targets.base import Outcome
from benchlab.text import log_lines

COMPILE_TIMEOUT = 600.0
MILLISECOND = 0.001
COARSE_SECONDS = 0.1
"""The time below which one tick of a millisecond clock is more than 1%."""


@dataclass(frozen=True, kw_only=True)
class ArkLaunch(Launch):
    benchmark: Benchmark
    toolchain: ArkToolchain
    configuration: Configuration
    options: ArkOptions

    def prepare(self, site: Site) -> Mapping[str, Measurement]:
        tools = self.toolchain.install(site)
        reason = self.configuration.skip_reason(tools)
        if reason:
            raise Skip(reason)
        return self._compiled(site, tools).metrics

    def measure(self, site: Site, seed: int) -> Iterator[Result]:
        tools = self.toolchain.install(site)
        executable = self._compiled(site, tools).executable
        argv = self.configuration.run_command(tools, executable)
        keep_files = bool(self.configuration.runtime_options)
        outcome = commands.run(site, "exec", argv, tools.env, keep_files=keep_files)
        self._check_exit(site, tools, executable, outcome)
        if isinstance(self.benchmark, AssemblyBenchmark):
            metrics = self._assembly_times(site, self.benchmark, executable, outcome)
        else:
            metrics = _arkts_time(outcome)
        site.once(("checked", id(self)), partial(self._check_mode, site, tools, executable))
        metrics |= self._statistics(site, tools, executable)
        details = {"on_skiplist": True} if self.expected_to_fail else {}
        yield Result(metrics, details=details)

    def _compiled(self, site: Site, tools: Tools) -> Compiled:
        return site.once(("compiled", id(self)), partial(self._compile, site, tools))

    def _compile(self, site: Site, tools: Tools) -> Compiled:
        benchmark = self.benchmark
        if isinstance(benchmark, AssemblyBenchmark):
            bytecode = compilers.assemble(site, tools, benchmark, plain=self.options.plain_wrapper)
        else:
            assert isinstance(benchmark, ArkTsBenchmark)
            assert self.toolchain.es2panda
            timeout = self.options.timeout or COMPILE_TIMEOUT
            bytecode = compilers.compile_arkts(site, self.toolchain.es2panda, benchmark, timeout)
        if self.configuration.mode != "aot":
            return bytecode
        native = compilers.compile_ahead(site, tools, self.configuration, bytecode.executable)
        executable = native.executable
        if isinstance(benchmark, ArkTsBenchmark):
            stdlib = compilers.compile_stdlib(site, tools, self.configuration)
            executable = replace(executable, library_aot_file=stdlib)
        if "aot" in self.options.stats:  # Then each sample measures ark_aot.
            return Compiled(executable, bytecode.metrics)
        return Compiled(executable, {**bytecode.metrics, **native.metrics})

    def _check_exit(
        self, site: Site, tools: Tools, executable: Executable, outcome: Outcome
    ) -> None:
        refusal = output.aot_refusal(outcome.lines())
        if refusal:
            raise Failure(commands.with_cause("ark did not load the AOT file.", refusal))
        reports = output.reports(log_lines(outcome.stdout))
        if "epilog" in reports:
            raise _self_check_failure(f"{reports['epilog']:.0f}")
        if "jit_timeout" in reports:
            self._warn_of_interpreter(site, f"the JIT had not finished after {JIT_TIMEOUT} s")

        is_silent = not outcome.timed_out and not output.complaint(outcome.lines())
        if outcome.status == 1 and is_silent and self.configuration.sets_logging:
            # An uncaught exception also exits 1, and the user's log options can hide it.
            argv = self.configuration.with_logging().run_command(tools, executable)
            again = site.run(argv, stage=inspection.STAGE, env=tools.env, check=False)
            cause = output.complaint(again.lines())
            if cause:
                message = commands.with_cause(f"ark ended with {outcome.ending}.", cause)
                raise Failure(message, stage="exec")
        # Without the driver, the wrapper prints the time and exits with what epilog returns.
        if is_silent and not executable.has_driver and output.times(log_lines(outcome.stdout)):
            if outcome.status == 125:
                raise _self_check_failure("a number outside 0 to 124")
            if 0 < outcome.status < 125:
                raise _self_check_failure(str(outcome.status))
        commands.check(site, outcome)

    def _assembly_times(
        self, site: Site, benchmark: AssemblyBenchmark, executable: Executable, outcome: Outcome
    ) -> dict[str, Measurement]:
        numbers = output.times(log_lines(outcome.stdout))
        if not numbers:
            raise Failure("ark ended with exit status 0, but printed no time.")
        seconds = numbers[-1] if executable.has_driver else numbers[0]
        if len(numbers) > 1 and not executable.has_driver:
            site.warn(f"{self.name} prints more than one number. The first is taken as its time.")
        if seconds < 0:
            raise Failure(
                f"The time is {seconds:g} s: the target's clock was set back during the run."
            )

        scale = NANOSECONDS / benchmark.rounds
        if executable.has_driver or not benchmark.counts_milliseconds:
            return {
                "time": Measurement(seconds, "s"),
                "ns_per_round": Measurement(seconds * scale, "ns"),
            }
        if seconds < COARSE_SECONDS:
            site.warn(
                f"{self.name} took under {COARSE_SECONDS:g} s, and the wrapper's millisecond clock "
                "is too coarse for that: one tick is over 1%. The nanosecond clock is not used "
                f"because {executable.race}. Do more work in each round, or give a --wrapper with "
                "more rounds."
            )
        return {
            "time": Measurement(seconds, "s", resolution=MILLISECOND),
            "ns_per_round": Measurement(seconds * scale, "ns", resolution=MILLISECOND * scale),
        }

    def _check_mode(self, site: Site, tools: Tools, executable: Executable) -> None:
        """See, in a launch of its own, whether the samples are what the mode says."""
        configuration = self.configuration
        may_collect = executable.allocates and not inspection.chooses_gc_trigger(configuration)
        if configuration.mode == "int" and not (may_collect and tools.runtime == "ets"):
            return
        found = inspection.inspect(site, tools, configuration, executable)
        reason = inspection.check_compiled(found, configuration, executable)
        if reason:
            self._warn_of_interpreter(site, reason)
        if inspection.suffers_from_gc_trigger(found, configuration):
            site.warn(
                f"{self.name} is slowed by the VM's default GC trigger, heap-trigger-test, which "
                "collects very often. Add --runtime-options gc-trigger-type=heap-trigger."
            )

    def _statistics(
        self, site: Site, tools: Tools, executable: Executable
    ) -> dict[str, Measurement]:
        configuration = self.configuration
        kinds = {"gc", configuration.mode} & set(self.options.stats)
        metrics: dict[str, Measurement] = {}
        if kinds & {"gc", "jit"}:
            found = inspection.inspect(site, tools, configuration, executable)
            if found.problem:
                raise Failure(commands.with_cause("The launch for --stats failed.", found.problem))
            if "gc" in kinds:
                metrics |= inspection.gc_metrics(found)
            if "jit" in kinds:
                metrics |= inspection.jit_metrics(found)
        if "aot" in kinds:
            metrics |= compilers.measure_ark_aot(site, tools, configuration, executable)
            count = partial(inspection.count_aot_methods, site, tools, configuration, executable)
            metrics["aot_methods"] = site.once(("aot methods", executable.bytecode), count)
        return metrics

    def _warn_of_interpreter(self, site: Site, reason: str) -> None:
        mode = self.configuration.mode
        site.warn(f"The {mode} samples of {self.name} may be interpreted: {reason}.")


def _arkts_time(outcome: Outcome) -> dict[str, Measurement]:
    reports = output.reports(log_lines(outcome.stdout))
    operations, nanoseconds = reports.get("stop", 0), reports.get("nanoseconds", 0)
    if operations <= 0 or nanoseconds <= 0:
        raise Failure("ark ended with exit status 0, but printed no time.")
    return {"time": Measurement(nanoseconds / operations / NANOSECONDS, "s")}


def _self_check_failure(value: str) -> Failure:
    return Failure(
        f"The self-check failed: epilog returned {value}, so the time does not count.", stage="exec"
    )
