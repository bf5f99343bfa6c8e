"""The test of moved code, with toolchains that CI does not install.

    ./run test -- benchmarks/layout_toolchains.py -p tests.conftest

It needs clang, lld, mold, meson, ninja, setuptools from PyPI, and Go 1.23 or later.
"""

import json

import pytest

from tests.support import need_programs
from tests.workflows.test_layouts import LINK, SUITE, UNUSED, WORK, diff, move_code
from tests.workflows.test_project import commit, git

CLANG = LINK.replace("cc ", "clang ")
MESON = "project('t', 'c'); executable('tool', 'main.c', 'unused.c', 'work.c')".replace("; ", "\\n")
BUILDS = {
    "clang": CLANG,
    "clang lld": f"{CLANG} -fuse-ld=lld",
    "clang mold": f"{CLANG} -fuse-ld=mold",
    "clang lld thin lto": f"{CLANG} -fuse-ld=lld -flto=thin -rdynamic",
    "gcc lld": f"{LINK} -fuse-ld=lld",
    "gcc mold": f"{LINK} -fuse-ld=mold",
    "meson": f'printf "{MESON}" >meson.build && meson setup -Dbuildtype=release out && '
    "ninja -C out && cp out/tool .",
}
EXTENSION = """
#include <Python.h>
double work(void);
static PyObject *cost(PyObject *self, PyObject *none) { return PyFloat_FromDouble(work()); }
static PyMethodDef methods[] = {{"cost", cost, METH_NOARGS}, {0}};
static PyModuleDef module = {PyModuleDef_HEAD_INIT, "scan", 0, -1, methods};
PyObject *PyInit_scan(void) { return PyModule_Create(&module); }
"""
SETUP = """from setuptools import Extension, setup
setup(name="scan", ext_modules=[Extension("scan", ["module.c", "unused.c", "work.c"])])
"""
GO = """package main
import ("fmt"; "reflect"; "time")
//go:noinline
func scan() {}
func main() {
    place := reflect.ValueOf(scan).Pointer()
    noise := 1 + float64(time.Now().Nanosecond()/1000%100)*1e-5
    fmt.Printf("%.4f ms\\n", float64(100+place/32%2*30)*FACTOR*noise)
}
"""


@pytest.mark.parametrize("name", BUILDS)
def test_code_that_only_moved_has_not_changed(user, name):
    need_programs("clang", "ld.lld", "mold", "meson")
    move_code(user)
    finding, _ = diff(user, build=BUILDS[name], status=0)
    assert (finding["verdict"], finding["reason"]) == ("unchanged", "layout")


def test_a_python_extension(user):
    git(user, "init")
    script = "import random, scan; print(f'{scan.cost() * (1 + random.random() / 1e3):.4f} ms')"
    suite = SUITE.replace('files = ["tool"]', 'python = "caller"\nvars.root = ""').replace(
        "./tool", "python {root}/cost.py"
    )
    files = {"module.c": EXTENSION, "setup.py": SETUP, "cost.py": script, "unused.c": UNUSED}
    commit(
        user,
        files
        | {"suite.toml": suite, ".gitignore": "results", "work.c": WORK.replace("FACTOR", "1.0")},
    )
    commit(user, {"unused.c": UNUSED + "int second(void) { return 2; }\n"})
    user(
        "bench.diff",
        "HEAD~",
        "HEAD",
        "--build=pip install .",
        "--task=bench.run suite.toml --set root={worktree}",
    )
    findings = json.loads((user.latest() / "comparison.json").read_text())["cases"]
    assert (findings[0]["verdict"], findings[0]["reason"]) == ("unchanged", "layout")


def test_go_is_judged_in_shuffled_layouts(user):
    git(user, "init")
    files = {"go.mod": "module example.org/tool\n", "suite.toml": SUITE, ".gitignore": "results"}
    commit(user, files | {"main.go": GO.replace("FACTOR", "1")})
    commit(user, {"main.go": GO.replace("FACTOR", "2")})
    finding, _ = diff(user, build="go build -o tool .", status=1)
    assert finding["reason"] != "layout_unchecked"
    assert finding["interval"][0] < 2 < finding["interval"][1]
