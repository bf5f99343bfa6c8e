"""Other code layouts. The program prints a cost that follows its address, so no clock decides."""

import json

import pytest

from benchlab.results.layouts import layout_of
from tests.support import need_programs
from tests.workflows.test_project import commit, git

MAIN = """
#include <stdio.h>
#include <time.h>
double work(void);
int main(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    printf("%.4f ms\\n", work() * (1 + now.tv_nsec / 1000 % 100 * 1e-5));
}
"""
WORK = """
static double costs[] = {100, 130, 160, 190};
__attribute__((noinline)) static double scan(void) { return costs[(long) scan / 16 % 4]; }
double work(void) { return scan() * FACTOR; }
"""
UNUSED = "int first(void) { return 1; }\n"
SUITE = """
files = ["tool"]
[[cases]]
name = "scan"
command = "./tool"
metrics.time = { pattern = '([.\\d]+) ms', unit = "ms", primary = true }
"""
TASK = "--task=bench.run suite.toml"
LINK = "cc -O2 -o tool main.c unused.c work.c"
SHARED = (
    "cc -O2 -shared -fPIC -o libwork.so unused.c work.c && "
    "cc -o tool main.c -L. -lwork -Wl,-rpath,$PWD && strip libwork.so"
)


def move_code(user, factor="1.0"):
    """Commit a program, and then 16 bytes of unused code before its loop."""
    need_programs("cc", "git")
    git(user, "init")
    files = {"main.c": MAIN, "suite.toml": SUITE, ".gitignore": "results"}
    commit(user, files | {"unused.c": UNUSED, "work.c": WORK.replace("FACTOR", "1.0")})
    second = UNUSED + "int second(void) { return 2; }\n"
    commit(user, {"unused.c": second, "work.c": WORK.replace("FACTOR", factor)})


def diff(user, *flags, build=LINK, status=None):
    done = user("bench.diff", "HEAD~", "HEAD", TASK, f"--build={build}", *flags, status=status)
    findings = json.loads((user.latest() / "comparison.json").read_text())["cases"]
    return next(each for each in findings if each["gates"]), done.out


@pytest.mark.parametrize(
    "build",
    [
        LINK,
        f"{LINK} -static -fuse-ld=gold",
        SHARED,
    ],
    ids=["plain", "static", "shared"],
)
def test_code_that_only_moved_has_not_changed(user, build):
    move_code(user)
    finding, out = diff(user, build=build, status=0)
    assert (finding["verdict"], finding["reason"]) == ("unchanged", "layout")
    assert finding["ratio"] == pytest.approx(1, abs=0.005)
    assert "layout" in out


@pytest.mark.parametrize(
    ("program", "flags"), [("a-tool", []), ("tool", []), ("a-tool", ["--layouts=8"])]
)
def test_a_library_whose_speed_depends_on_its_callers_place_has_not_changed(user, program, flags):
    """Programs that moved in step would stay at the one distance that is slow, on one side."""
    move_code(user)
    distance = "((long) scan / 16 - (long) main / 16 & 3)"
    work = WORK.replace("FACTOR", f"(1 + 0.1 * {distance})")
    moved = (user.folder / "unused.c").read_text()
    suite = SUITE.replace("tool", program)
    commit(user, {"work.c": f"int main(void);{work}", "unused.c": UNUSED, "suite.toml": suite})
    commit(user, {"unused.c": moved})
    finding, _ = diff(user, *flags, build=SHARED.replace("tool", program), status=None)
    assert finding["verdict"] not in ("regressed", "improved")
    assert finding["ratio"] == pytest.approx(1, abs=0.02)


def test_one_layout_judges_the_builds_as_they_are(user):
    move_code(user)
    assert diff(user, "--layouts=1")[0]["verdict"] in ("regressed", "improved")


def test_more_work_has_its_true_size_across_layouts(user):
    move_code(user, "1.1")
    for flags, build in (([], LINK), (["--layouts=8"], LINK), ([], f"{LINK} -flto")):
        finding, _ = diff(user, *flags, build=build, status=1)
        assert finding["reason"] != "layout_unchecked"
        assert finding["ratio"] == pytest.approx(1.1, abs=0.005)


def test_a_build_that_defeats_it_still_works_and_says_so(user):
    move_code(user, "3.0")
    finding, out = diff(user, build=f'env -i "PATH=$PATH" {LINK}', status=1)
    assert finding["reason"] == "layout_unchecked"
    assert "layout was not checked" in out


def test_layouts_go_to_a_remote_target(user, sshd):
    move_code(user)
    assert diff(user, "--on", sshd.on, status=0)[0]["reason"] == "layout"


def test_programs_that_the_user_built_cannot_have_layouts(user):
    assert "bench.diff" in user("bench.cmd", "true", "--layouts=4", status=2).err


def test_two_programs_meet_in_every_pair_of_alignments_and_each_cycle_is_balanced():
    rounds = [[layout_of("measure", at, 8, program) for program in (0, 1)] for at in range(16)]
    assert len({(first % 4, second % 4) for first, second in rounds}) == 16
    for start in range(0, 16, 4):
        firsts, seconds = zip(*rounds[start : start + 4], strict=True)
        assert sorted(firsts) == sorted(seconds)
