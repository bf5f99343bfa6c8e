"""A stand-in for the ARK toolchain, in POSIX sh so that it also runs on a device. It executes no bytecode.

A body steers it with comments such as `# standin: prints 0.25`; the scripts list them. Every call is appended to the
file that STANDIN_CALLS names.
"""

from pathlib import Path

HERE = Path(__file__).parent
MAGIC = b"PANDA\0\0\0"

BODY = """\
.record A {}
.record B {}
.function void prolog(A a0) {
    return.void
}
.function void test_1(A a0) {
    return.void
}
.function void test_2(A a0, B a1) {
    return.void
}
.function i32 epilog(B a0) {
    ldai 0
    return
}
"""


def body(*directions):
    return BODY + "".join(f"# standin: {direction}\n" for direction in directions)


def install_tools(folder, names=("ark", "ark_asm", "ark_aot"), *, version="5.0", seconds=1.5):
    """`version` is 2022 (core runtime only), 5.0 or 2026. `seconds` is what a body takes unless it says otherwise."""
    folder.mkdir(parents=True, exist_ok=True)
    for name in names:
        script = (HERE / "common.sh").read_text() + (HERE / f"{name}.sh").read_text()
        (folder / name).write_text(f"#!/bin/sh\nversion={version} seconds={seconds}\n{script}")
        (folder / name).chmod(0o755)
    (folder.parent / "lib").mkdir(exist_ok=True)
    (folder.parent / "lib" / "libarkbase.so").write_text(version)
    return folder


def install_stdlib(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(MAGIC)


def build_tree(root, *, version="5.0", seconds=1.5):
    """Lay out a build tree, and return its bin folder."""
    core = version == "2022"
    install_stdlib(root / ("pandastdlib/arkstdlib.abc" if core else "plugins/ets/etsstdlib.abc"))
    names = ("ark", "ark_asm") if core else ("ark", "ark_asm", "ark_aot")
    return install_tools(root / "bin", names, version=version, seconds=seconds)
