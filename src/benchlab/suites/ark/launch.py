"""One benchmark in one configuration: compile it once, check it, and run it for each sample."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial

from benchlab.errors import BadInput
from benchlab.suites.ark import commands, compilers, floor, inspection, jit, output
from benchlab.suites.ark.arguments import REGEX, Configuration, setting
from benchlab.suites.ark.arkts import ArkTsBenchmark
from benchlab.suites.ark.assembly import AssemblyBenchmark
from benchlab.suites.ark.compilers import Compiled
from benchlab.suites.ark.options import ArkOptions
from benchlab.suites.ark.program import NANOSECONDS, Benchmark, Executable, Timing
from benchlab.suites.ark.sampling import Vm
from benchlab.suites.ark.toolchain import ArkToolchain, Tools
from benchlab.suites.base import Failure, Launch, Measurement, Result, Skip, usage
from benchlab.suites.site import Site
from benchlab.targets.base import Outcome
from benchlab.text import log_lines

COUNTED_SECONDS = 0.02
"""The least time that the counted iterations take natively, so that the marks cost nothing."""
MILLISECOND = 0.001
COARSE_SECONDS = 0.1
"""The time below which one tick of a millisecond clock is more than 1%."""


@dataclass(frozen=True, kw_only=True)
class ArkLaunch(Launch):
    benchmark: Benchmark
    toolchain: ArkToolchain
    configuration: Configuration
    options: ArkOptions

    def iterations_in(self, seconds: float, result: Result) -> int:
        is_counted = bool(self.options.count)
        if is_counted:
            seconds = max(seconds, COUNTED_SECONDS)
        # On a busy machine, most of a time may have been spent waiting for a core.
        computing = result.metrics["time"].value * result.details.get("cpu_share", 1)
        each = max(computing / self.benchmark.iterations_of_time, 1e-10)
        # A power of two, so that most runs of a benchmark choose the same number.
        wanted = 1 << int(seconds / each).bit_length()
        return self.benchmark.nearest_iterations(wanted, in_one_loop=is_counted)

    def prepare(self, site: Site) -> Mapping[str, Measurement]:
        tools = self.toolchain.install(site)
        reason = self.configuration.skip_reason(tools)
        if reason:
            raise Skip(reason)
        compiled = self._compiled(site, tools)
        self._require_driver(compiled.executable)
        return compiled.metrics

    def measure(self, site: Site, seed: int) -> Iterator[Result]:
        tools = self.toolchain.install(site)
        executable = self._compiled(site, tools).executable
        is_counted = site.method == "count" and self.region is not None
        configuration = self.configuration.for_counting(tools) if is_counted else self.configuration
        new_vm = partial(Vm, tools, configuration, executable, self.options.allow_interpreted)
        vm = site.once(("vm", id(self), is_counted, site.profiled), new_vm)
        timing = Timing(uses_jit=self.configuration.mode == "jit", iterations=site.iterations)
        outcome, retakes = vm.run(site, timing)

        if isinstance(self.benchmark, AssemblyBenchmark):
            metrics = self._assembly_times(site, self.benchmark, executable, outcome)
        else:
            metrics = _arkts_time(outcome)
        if timing.uses_jit and executable.has_driver:
            metrics["retakes"] = Measurement(retakes, "count")
        if not site.iterations:
            site.once(("checked", id(self)), partial(self._check_case, site, vm, outcome))
            metrics |= self._statistics(site, tools, executable)
        elif site.method == "duet":
            metrics |= self._loop_usage(site, vm, replace(timing, attempt=retakes), outcome)
        details: dict[str, float] = {"on_skiplist": True} if self.expected_to_fail else {}
        if (self.options.count or self.options.duet) and not site.iterations:
            details["cpu_share"] = round(commands.cpu_share(outcome), 2)
        yield Result(metrics, details=details)

    def compiled_code(self, site: Site) -> Mapping[range, str]:
        steps = [step for step in site.steps if step.stage == self.measured_stage]
        return jit.compiled_code(steps[-1].outcome.lines()) if steps else {}

    def _compiled(self, site: Site, tools: Tools) -> Compiled:
        needs_symbols = site.profiled and self.configuration.mode == "aot"
        return site.once(("compiled", id(self), needs_symbols), partial(self._compile, site, tools))

    def _compile(self, site: Site, tools: Tools) -> Compiled:
        benchmark, options = self.benchmark, self.options
        if isinstance(benchmark, AssemblyBenchmark):
            bytecode = compilers.assemble(site, tools, benchmark, plain=options.plain_wrapper)
        else:
            assert isinstance(benchmark, ArkTsBenchmark)
            assert self.toolchain.es2panda
            bytecode = compilers.compile_arkts(site, self.toolchain.es2panda, benchmark, options)
        if self.configuration.mode != "aot":
            return bytecode
        symbols = ["--paoc-generate-symbols=true"] if site.profiled else []
        native = compilers.compile_ahead(
            site,
            tools,
            replace(self.configuration, aot_options=[*self.configuration.aot_options, *symbols]),
            bytecode.executable,
            recompile=options.measures_compilers,
        )
        executable = native.executable
        if isinstance(benchmark, ArkTsBenchmark):
            stdlib = compilers.compile_stdlib(site, tools, self.configuration)
            executable = replace(executable, library_aot_file=stdlib)
        if "aot" in options.stats:  # Then each sample measures ark_aot.
            return Compiled(executable, bytecode.metrics)
        return Compiled(executable, {**bytecode.metrics, **native.metrics})

    def _require_driver(self, executable: Executable) -> None:
        """Fail where only the driver gives a right number, unless the user has done without it."""
        if executable.has_driver or self.options.plain_wrapper:
            return
        if self.configuration.mode == "jit":
            lack = "Nothing can show that the timed loop runs as compiled code"
        elif self.options.count or self.options.duet:
            lack = "The timed loop cannot be told from the rest of the launch"
        else:
            return
        raise Failure(
            f"{lack}, because {executable.obstacle}. Give another --wrapper, or add "
            "--plain-wrapper to measure it as it is.",
            stage="compile",
        )

    def _loop_usage(
        self, site: Site, vm: Vm, timing: Timing, outcome: Outcome
    ) -> dict[str, Measurement]:
        """The CPU time of the timed loop, for the same work as `time`.

        The VM has no CPU clock, so a second launch does all but that loop, and is subtracted.
        """
        baseline = vm.start(site, replace(timing, is_baseline=True))
        if outcome.cpu_time is None or baseline.cpu_time is None:
            raise BadInput(f"--duet needs CPU time, which {site.shared.target.name} lacks.")
        assert timing.iterations
        seconds = outcome.cpu_time - baseline.cpu_time
        if seconds <= 0:
            raise Failure("The timed loop is too short for a duet. Use --count instructions.")
        scale = self.benchmark.iterations_of_time / timing.iterations
        return usage(outcome) | {"cpu_time": Measurement(seconds * scale, "s")}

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
                f"because {executable.obstacle}. Do more work in each round, or give a --wrapper "
                "with more rounds."
            )
        return {
            "time": Measurement(seconds, "s", resolution=MILLISECOND),
            "ns_per_round": Measurement(seconds * scale, "ns", resolution=MILLISECOND * scale),
        }

    def _check_case(self, site: Site, vm: Vm, sample: Outcome) -> None:
        """Check, after the first sample, what holds for all: the AOT file, the GC and the floor."""
        configuration, tools, executable = self.configuration, vm.tools, vm.executable
        if isinstance(self.benchmark, ArkTsBenchmark):
            floor.check_arkts(site, vm, sample)
        elif executable.has_driver:
            floor.check_assembly(site, vm, sample)
        may_collect = executable.allocates and not configuration.chooses_gc_trigger
        if configuration.mode != "aot" and not (may_collect and tools.runtime == "ets"):
            return
        found = inspection.inspect(site, tools, configuration, executable)
        if configuration.mode == "aot" and (reason := inspection.check_aot(found, executable)):
            if setting(configuration.aot_options, REGEX) is None:
                vm.fail_unless_allowed(site, reason)
            else:  # The user has chosen what is compiled.
                vm.warn(site, reason)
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


def _arkts_time(outcome: Outcome) -> dict[str, Measurement]:
    reports = output.reports(log_lines(outcome.stdout))
    operations, nanoseconds = reports.get("stop", 0), reports.get("nanoseconds", 0)
    if operations <= 0 or nanoseconds <= 0:
        raise Failure("ark ended with exit status 0, but printed no time.")
    return {"time": Measurement(nanoseconds / operations / NANOSECONDS, "s")}
