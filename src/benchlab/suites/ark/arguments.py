"""The command lines of `ark_aot` and `ark`."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from benchlab.suites.ark.program import SENTINEL, Executable, Timing
from benchlab.suites.ark.toolchain import Tools

JIT = "compiler-enable-jit"
INTERPRETER = "interpreter-type"
IGNORE_FAILURES = "compiler-ignore-failures"
REGEX = "compiler-regex"
GC_TRIGGER = "gc-trigger-type"
QUEUE = "compiler-queue-type"

AOT_FILE_OPTIONS = ("gc-type", "ets.gc-type", "core.gc-type", "boot-panda-files", "panda-files")
"""An AOT file records these options, and `ark` refuses it unless its own are the same."""


def split_options(text: str | None) -> list[str]:
    """`gc-type=stw, log-level=info` as `--gc-type=stw` and `--log-level=info`."""
    options = []
    for item in (text or "").split(","):
        name, equals, value = item.partition("=")
        if name.strip():
            options.append(f"--{name.strip().lstrip('-')}{equals}{value.strip()}")
    return options


def setting(options: Sequence[str], name: str) -> str | None:
    """An option's value, which is empty for a bare one. As in ARK, the last one counts."""
    for option in reversed(options):
        key, _, value = option.partition("=")
        if key == f"--{name}":
            return value
    return None


def boolean(options: Sequence[str], name: str) -> bool | None:
    """A boolean option in any spelling that ARK takes."""
    value = setting(options, name)
    if value in ("", "true", "on", "1"):
        return True
    if value in ("false", "off", "0"):
        return False
    return None


@dataclass(frozen=True)
class Configuration:
    """One way to run the benchmarks."""

    mode: str
    interpreter: str
    runtime_options: Sequence[str]
    aot_options: Sequence[str]

    @property
    def sets_logging(self) -> bool:
        return any(option.startswith("--log-") for option in self.runtime_options)

    def with_logging(self, *options: str) -> "Configuration":
        """A copy whose `log-*` options are these, because the user's could hide lines."""
        kept = [option for option in self.runtime_options if not option.startswith("--log-")]
        return replace(self, runtime_options=[*kept, *options])

    def also_logging(self, components: Sequence[str]) -> "Configuration":
        """A copy that logs these components on standard error, and all that the user asks for."""
        options = self.runtime_options
        level = setting(options, "log-level")
        wanted = setting(options, "log-components") or "all"
        for each in ("debug", "info"):
            if setting(options, f"log-{each}"):
                level, wanted = each, setting(options, f"log-{each}") or "all"
        if level in ("debug", "info"):
            components = list(dict.fromkeys([*components, *wanted.split(":")]))
        return self.with_logging(
            f"--log-level={'debug' if level == 'debug' else 'info'}",
            f"--log-components={':'.join(components)}",
        )

    @property
    def chooses_gc_trigger(self) -> bool:
        return any(f"{GC_TRIGGER}=" in option for option in self.runtime_options)

    def for_counting(self, tools: Tools) -> "Configuration":
        """A copy with a GC trigger that lets a count repeat, unless the user has chosen one.

        Under the VM's default trigger, the loop's own work depends on the collector's timing.
        """
        if self.chooses_gc_trigger or not tools.accepts(GC_TRIGGER):
            return self
        trigger = f"--{GC_TRIGGER}=heap-trigger"
        return replace(self, runtime_options=[*self.runtime_options, trigger])

    def aot_command(
        self, tools: Tools, bytecode: Sequence[str], output: str, extra: Sequence[str] = ()
    ) -> list[str]:
        argv = [tools.ark_aot, "--paoc-mode=aot", *_boot_options(tools)]
        argv += _shared_options(self.aot_options, self.runtime_options)
        argv += [f"--{IGNORE_FAILURES}=false", *self.aot_options, *extra]
        return [*argv, "--paoc-panda-files", ",".join(bytecode), "--paoc-output", output]

    def run_command(self, tools: Tools, executable: Executable, timing: Timing) -> list[str]:
        uses_jit = timing.uses_jit
        argv = [tools.ark, *_boot_options(tools)]
        if tools.accepts(IGNORE_FAILURES):
            argv.append(f"--{IGNORE_FAILURES}=false")
        argv += self.runtime_options
        if self.mode == "aot":
            argv += _shared_options(self.runtime_options, self.aot_options)
        for name, value in ((JIT, str(uses_jit).lower()), (INTERPRETER, self.interpreter)):
            if tools.accepts(name) and setting(self.runtime_options, name) != value:
                argv.append(f"--{name}={value}")
        regex = setting(self.runtime_options, REGEX)
        if regex is not None and uses_jit and executable.has_driver:
            # The driver waits until the JIT has compiled its sentinel.
            argv.append(f"--{REGEX}={regex}|.*{SENTINEL}")
        # The thread pool's default queue would let the sentinel overtake the benchmark's methods.
        has_pool = tools.runtime == "core" or setting(argv, "workers-type") == "threadpool"
        if uses_jit and executable.has_driver and has_pool and tools.accepts(QUEUE):
            argv += [] if setting(argv, QUEUE) else [f"--{QUEUE}=simple"]
        if executable.modules:
            argv.append(f"--panda-files={':'.join(executable.modules)}")
        if executable.library_aot_file:
            argv.append(f"--aot-files={executable.library_aot_file}")
        if executable.aot_file:
            argv += ["--aot-file", executable.aot_file]
        return [*argv, executable.bytecode, *executable.entry_point(timing)]

    def skip_reason(self, tools: Tools) -> str | None:
        """Why this `ark` would measure something other than what was asked for."""
        if not tools.known_options:
            return None
        if self.interpreter != "cpp" and not tools.accepts(INTERPRETER):
            return "This ark has only the cpp interpreter."
        # A VM without a compiler accepts --compiler-enable-jit=true, but no option of the compiler.
        if self.mode != "int" and not tools.accepts(IGNORE_FAILURES):
            return "This ark has no compiler, so it would only interpret."
        return None


def _boot_options(tools: Tools) -> list[str]:
    options = [f"--boot-panda-files={tools.stdlib}"]
    if tools.runtime == "ets":
        options.append("--load-runtimes=ets")
    return options


def _shared_options(own: Sequence[str], others: Sequence[str]) -> list[str]:
    """The other tool's options that an AOT file is tied to, and that this tool lacks."""
    lacking = {f"--{name}" for name in AOT_FILE_OPTIONS if setting(own, name) is None}
    return [option for option in others if option.partition("=")[0] in lacking]
