"""A stand-in for the ARK toolchain, in POSIX sh so that it also runs on a device.

It executes no bytecode. It prints what a wrapper or one of benchlab's drivers would, and what the
real tools log. A benchmark steers it with comments such as `# standin: prints 0.25`, which the
scripts list. Every call is appended to the file that STANDIN_CALLS names.
"""

import json
import subprocess
from pathlib import Path

HERE = Path(__file__).parent
TOOLS = ("ark", "ark_asm", "ark_aot", "es2panda")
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


def install_tools(folder, names=TOOLS, *, version="5.0", seconds=1.5, compiles=False, work=""):
    """`version` is 2022 (core runtime only), 5.0 or 2026.

    `seconds` is what an interpreted benchmark takes unless it says otherwise. With `compiles`,
    compiled code is 100 times faster. With `work`, fixed iterations really run, in that many steps each.
    """
    folder.mkdir(parents=True, exist_ok=True)
    settings = f"version={version} seconds={seconds} compiles={compiles} work={work}"
    for name in names:
        script = (HERE / "common.sh").read_text() + (HERE / f"{name}.sh").read_text()
        (folder / name).write_text(f"#!/bin/sh\n{settings}\n{script}")
        (folder / name).chmod(0o755)
    if work:
        subprocess.run(["cc", "-O1", "-o", folder / "loop", HERE / "loop.c"], check=True)
    (folder.parent / "lib").mkdir(exist_ok=True)
    (folder.parent / "lib" / "libarkbase.so").write_text(version)
    return folder


def install_stdlib(path, *, nano_clock=True):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(MAGIC + (b"nanoNow" if nano_clock else b""))


def build_tree(root, *, version="5.0", **speed):
    """Lay out a build tree, and return its bin folder."""
    if version == "2022":
        install_stdlib(root / "pandastdlib/arkstdlib.abc")
        return install_tools(root / "bin", ("ark", "ark_asm"), version=version, **speed)
    install_stdlib(root / "plugins/ets/etsstdlib.abc")
    bindir = install_tools(root / "bin", version=version, **speed)
    packages = {name: root / "stdlib" / name for name in ("std", "escompat")}
    for package in packages.values():
        package.mkdir(parents=True, exist_ok=True)
        (package / "Object.ets").write_text("export class Object {}\n")
    paths = {name: [str(package)] for name, package in packages.items()}
    (bindir / "arktsconfig.json").write_text(json.dumps({"compilerOptions": {"paths": paths}}))
    return bindir
