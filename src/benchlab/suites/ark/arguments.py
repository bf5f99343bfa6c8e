"""The command lines of `ark_aot` and `ark`."""

from collections.abc import Sequence
from dataclasses import dataclass

from benchlab.suites.ark.toolchain import Tools

JIT = "compiler-enable-jit"
INTERPRETER = "interpreter-type"
STRICT_COMPILER = "compiler-ignore-failures"


def split_options(text: str | None) -> list[str]:
    """`gc-type=stw, log-level=info` as `--gc-type=stw` and `--log-level=info`."""
    pairs = (item.partition("=") for item in (text or "").split(","))
    return [
        f"--{name.strip().lstrip('-')}{equals}{value.strip()}"
        for name, equals, value in pairs
        if name.strip()
    ]


def setting(options: Sequence[str], name: str) -> str | None:
    """An option's value. As in ARK, the last one counts."""
    return next(
        (each.partition("=")[2] for each in reversed(options) if each.startswith(f"--{name}=")),
        None,
    )


@dataclass(frozen=True)
class Configuration:
    """One way to run the benchmarks."""

    mode: str
    interpreter: str
    runtime_options: Sequence[str]
    aot_options: Sequence[str]

    def compile_line(self, tools: Tools, bytecode: str, code: str) -> list[str]:
        files = ["--paoc-panda-files", bytecode, "--paoc-output", code]
        common = [*_boot(tools), f"--{STRICT_COMPILER}=false"]
        return [tools.ark_aot, "--paoc-mode=aot", *common, *self.aot_options, *files]

    def run_line(self, tools: Tools, bytecode: str, code: str) -> list[str]:
        strict = _known(tools, {STRICT_COMPILER: "false"})
        wanted = {JIT: "true" if self.mode == "jit" else "false", INTERPRETER: self.interpreter}
        unsaid = {
            name: value
            for name, value in wanted.items()
            if setting(self.runtime_options, name) != value
        }
        compiled = ["--aot-file", code] if self.mode == "aot" else []
        options = [*_boot(tools), *strict, *self.runtime_options, *_known(tools, unsaid), *compiled]
        return [tools.ark, *options, bytecode, "_GLOBAL::main"]

    def obstacle(self, tools: Tools) -> str | None:
        """Why this `ark` would measure something else than what was asked for."""
        if not tools.known_options:
            return None
        if self.interpreter != "cpp" and INTERPRETER not in tools.known_options:
            return "This ark has only the cpp interpreter."
        # A VM without a compiler still accepts --compiler-enable-jit=true, but none of the compiler's own options.
        if self.mode != "int" and STRICT_COMPILER not in tools.known_options:
            return "This ark has no compiler, so it would only interpret."
        return None


def _boot(tools: Tools) -> list[str]:
    return [
        f"--boot-panda-files={tools.stdlib}",
        *(["--load-runtimes=ets"] if tools.known_options is None else []),
    ]


def _known(tools: Tools, options: dict[str, str]) -> list[str]:
    known = options if tools.known_options is None else tools.known_options
    return [f"--{name}={value}" for name, value in options.items() if name in known]
