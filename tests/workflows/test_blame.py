"""`bench.blame`, from a store with gaps to the commit and function on a teammate's site."""

from dataclasses import replace

import pytest

from benchlab.workflows.git import Checkout
from tests.results.team import fill, git, project
from tests.support import need_programs

PROGRAM = """
volatile long sink;
__attribute__((noinline)) void parse(void) {{ for (long i = 0; i < 300000; i++) sink += i; }}
__attribute__((noinline)) void encode(void) {{ for (long i = 0; i < {}; i++) sink ^= i; }}
int main(void) {{ parse(); encode(); return 0; }}
"""
TASK = "bench.cmd ./work --count instructions --warmup 0"
BUILD = "cc -O1 -g -o work work.c"


@pytest.mark.usefixtures("own_cache")
def test_a_standing_range_gets_its_commit_and_function_and_both_are_shared(user):
    need_programs("git", "cc", "valgrind")
    git(user.folder, "init", "-q", "-b", "main")
    commits = []
    for number in range(7):
        user.write("work.c", PROGRAM.format(300000 if number >= 4 else 100000))
        git(user.folder, "add", "work.c")
        git(user.folder, "commit", "-q", "--allow-empty", "-m", f"Commit {number}")
        commits.append(git(user.folder, "rev-parse", "HEAD"))
    for span in (f"{commits[0]}..{commits[2]}", f"{commits[4]}..main"):
        user("bench.sweep", span, "--build", BUILD, "--task", TASK, "--repeats=1")
    before = user("results.history", "--check", status=1).out
    assert f"Between {commits[2][:10]} and {commits[5][:10]}, 3 commits" in before
    assert "Commit 3 (tester" in before
    assert "To find the commit: bench.bisect" in before

    (entry,) = user("bench.blame", "--repeats=5", "--format=json").json()["entries"]
    assert (entry["commit"], entry["functions"][0]) == (commits[4], "encode")
    assert "Following" not in user("bench.blame").err

    user("results.push", "shared")
    user("results.pull", "shared", "--store=theirs")
    (user.folder / ".git").rename(user.folder / "was-git")
    user("results.site", "--store=theirs")
    page = (user.folder / "site/index.html").read_text()
    assert "<b>Commit 4</b>" in page
    assert "The cost grew in encode" in page
    assert "bench.bisect" not in page
    (series,) = user("results.history", "--store=theirs", "--format=json").json()["cases"]
    assert len(series["points"]) == 4


@pytest.fixture
def phantom(user, own_cache):
    """A store whose records were not made here, with a step that no commit made."""
    repo = Checkout(user.folder)
    task = {"task": f"bench.cmd 'touch {user.folder}/ran {{worktree}}'"}
    commits = [repo.provenance(each) for each in project(user.folder, [1] * 4)]
    fill(user.folder / "results", commits=[replace(it, **task) for it in commits], a=[1, 1, 2, 2])


@pytest.mark.usefixtures("phantom")
def test_the_command_of_a_run_from_elsewhere_is_not_run(user):
    assert "was not made here" in user("bench.blame", status=1).err
    assert not (user.folder / "ran").exists()


@pytest.mark.usefixtures("phantom")
def test_a_step_that_no_commit_made_is_said_to_be_the_machines(user):
    pattern = "metrics.time = { pattern = '(\\d+)', primary = true }"
    user.write(
        "own.toml",
        f"vars.root = ''\n[[cases]]\nname = 'a'\ncommand = 'cat {{root}}/value'\n{pattern}\n",
    )
    out = user("bench.blame", "--task", "bench.run own.toml --set root={worktree}").out
    assert "Look at the machine and its software" in out
    user("results.history", "--check", status=1)
