"""The flags of `bench.ark`."""

from dataclasses import dataclass

from benchlab.options import Role, option, path, settings, switch
from benchlab.run_options import RunOptions

MODES = ("int", "jit", "aot")
INTERPRETERS = ("cpp", "irtoc", "llvm")


@dataclass(frozen=True, kw_only=True)
class ArkOptions(RunOptions):
    bindir: str | None = option(
        "The folder of ark, ark_asm and ark_aot, in a build tree or an SDK.", path, metavar="DIR"
    )
    libdir: str | None = option(
        "The folder of the shared libraries and the standard library.", path, metavar="DIR"
    )
    sourcedir: str | None = option(
        "The benchmarks. Default: the build tree's, else the shipped ones.", path, metavar="DIR"
    )
    host_builddir: str | None = option(
        "A build tree on this machine: leads to the sources, gets logs.", path, metavar="DIR"
    )
    mode: list[str] = option(
        "Interpret, or compile just in or ahead of time.",
        default=["int"],
        choices=MODES,
        many="list",
    )
    interpreter_type: list[str] = option(
        "The interpreters.", default=["cpp"], choices=INTERPRETERS, many="list"
    )
    target: str | None = option(
        "With device, --bindir and --libdir are on a device (hdc).", choices=("host", "device")
    )
    push: bool = option(
        "With --target device, send --bindir and --libdir from this machine.", switch
    )
    aot_options: str | None = option(
        "Options for ark_aot, without dashes and joined by commas.", settings, metavar="LIST"
    )
    runtime_options: str | None = option(
        "Options for ark, without dashes and joined by commas.", settings, metavar="LIST"
    )
    test_name: str | None = option("Run only this benchmark.", metavar="NAME")
    test_list: str | None = option(
        "Run only the benchmarks in this file, one a line.", path, metavar="FILE"
    )
    skiplist_dir: str = option(
        "The folder of skiplist_MODE_INTERPRETER.txt files.", path, ".", metavar="DIR"
    )
    runtime: str = option(
        "core is for a VM without the ETS plugin.", default="ets", choices=("ets", "core")
    )
    shipped: bool = option(
        "Run the shipped benchmarks even where the build tree has its own.", switch
    )
    language: list[str] = option(
        "Run the benchmarks in Panda assembly, in ArkTS, or both.",
        choices=("pa", "ets"),
        many="list",
    )
    stats: list[str] = option(
        "Add these metrics, from an extra launch for each sample.",
        choices=("gc", "jit", "aot"),
        many="list",
    )
    wrapper: str | None = option(
        "The program that goes in front of each .pa benchmark.", path, metavar="FILE"
    )
    plain_wrapper: bool = option(
        "Keep the wrapper's own clock, and do not wait for the JIT.", switch
    )
    allow_interpreted: bool = option(
        "Warn, and do not fail, if jit or aot samples may be interpreted.", switch
    )
    recompile: bool = option(
        "Compile the benchmarks even if earlier runs did, to get compile times.",
        switch,
        role=Role.HANDLING,
    )
    ark_asm: str | None = option(
        "The assembler, where --bindir has none, as in an SDK.", path, metavar="FILE"
    )
    es2panda: str | None = option(
        "The ArkTS compiler. Default: the one in --bindir.", path, metavar="FILE"
    )

    @property
    def measures_compilers(self) -> bool:
        """Whether the benchmarks must be compiled in this run, because the times are wanted."""
        return self.recompile or not {"compile_time", "aot_compile_time"}.isdisjoint(self.metric)
