import signal
import subprocess

import pytest

from tests.support import need_programs, wait_until

TIMED = '[[cases]]\nname = "work"\ncommand = "{tool}"\n'
COUNTED = TIMED + "metrics.cost = { pattern = 'cost (\\d+)', primary = true }\n"
BUILD = "sh -n tool.sh && cp tool.sh tool && chmod +x tool && echo built >> notes"
TASK = "bench.run suite.toml --set tool={worktree}/tool --repeats 5"


class Project:
    """A repository whose checkout has work in progress, and the folder for a bisection's worktrees."""

    def __init__(self, user, scripts, suite=COUNTED):
        need_programs("git")
        self.user, self.hashes, self.temporary = user, [], user.folder / "temporary files"
        self.temporary.mkdir()
        user.write("suite.toml", f'vars = {{ tool = "" }}\n{suite}')
        user.write("repo/notes", "")
        self.git("init", "--initial-branch=main")
        for number, script in enumerate(scripts):
            user.write("repo/tool.sh", f"#!/bin/sh\n# {number}\n{script}\n")
            self.git("add", ".")
            self.git("commit", "-m", f"Commit {number}")
            self.hashes.append(self.git("rev-parse", "HEAD").strip())
        user.write("repo/notes", "unsaved work")
        user.write("repo/untracked", "more")
        self.before = self.state()

    def git(self, *words):
        settings = [
            "-c",
            "user.name=Test",
            "-c",
            "user.email=test@example.org",
            "-c",
            "commit.gpgsign=false",
        ]
        return subprocess.check_output(
            ["git", *settings, *words], cwd=self.user.folder / "repo", text=True
        )

    def state(self):
        questions = [
            "status --branch --porcelain",
            "diff",
            "worktree list",
            "for-each-ref",
            "reflog",
        ]
        return [self.git(*question.split()) for question in questions], list(
            self.temporary.iterdir()
        )

    def words(self, *flags):
        return (
            "bench.bisect",
            "--repo",
            "repo",
            "--good",
            self.hashes[0],
            "--build",
            BUILD,
            "--task",
            TASK,
            *flags,
        )

    def bisect(self, *flags, env=None, **how):
        done = self.user(*self.words(*flags), env={"TMPDIR": self.temporary, **(env or {})}, **how)
        assert self.state() == self.before
        return done


def costs(*levels):
    return ["if" if level is None else f"echo cost {level}" for level in levels]


def test_a_slow_commit_is_found_among_30_of_which_one_does_not_build(user):
    scripts = ["exit"] * 19 + ["exec sleep 0.04"] * 11
    scripts[14] = "if"
    project = Project(user, scripts, TIMED)
    document = project.bisect("--format", "json").json()
    assert document["commit"] == project.hashes[19]
    (skipped,) = (step for step in document["steps"] if step["hash"] == project.hashes[14])
    assert skipped["mark"] == "skip"
    assert "does not build" in skipped["reason"]


def test_a_skipped_neighbour_leaves_several_suspects(user):
    project = Project(
        user, ["echo cost 1", "echo cost 1", "exit 1", "if", "echo cost 2", "echo cost 2"]
    )
    out = project.bisect(status=1).out
    assert [each in out for each in project.hashes] == [False, False, True, True, True, False]


def test_the_larger_of_two_steps_is_found_even_from_a_hook(user):
    project = Project(user, costs(100, 110, 110, 200, 200))
    done = project.bisect("--incremental", env={"GIT_DIR": user.folder / "repo/.git"}, via="invoke")
    assert f"The first bad commit is:\n  {project.hashes[3]} Commit 3\n" in done.out
    assert "a part of the change" in done.err


def test_neighbouring_ends_and_an_improvement(user):
    project = Project(user, costs(200, 100))
    document = project.bisect("--format", "json", "--store", "repo/results").json()
    assert (document["commit"], document["change"]["verdict"]) == (project.hashes[1], "improved")


def test_ends_that_do_not_differ_stop_the_search(user):
    assert "do not measurably differ" in Project(user, costs(1, 2, 1)).bisect(status=1).err


def test_bad_input(user):
    project = Project(user, costs(1, None, 2))
    for flags, message in [
        (["--good", "nowhere"], "is no commit"),
        (["--good", "HEAD", "--bad", "HEAD~2"], "wrong way round"),
        (["--good", "HEAD~1"], "does not build"),
        (["--build", "sleep 60", "--build-timeout", "0.1"], "took over 0.1 s"),
        (["--repo", "nowhere"], "Name a git repository"),
        (["--out", "repo"], "never overwrites"),
        (["--task", f"bench.run {user.folder}/suite.toml"], "has no {worktree}"),
        (["--task", "bench.rum {worktree}"], "Did you mean 'bench.run'?"),
        (["--task", "bench.run '{worktree}"], "quoted as in a shell"),
        (["--task", f"{TASK} --versus tool=x"], "cannot have --versus"),
        (["--repeats", "2"], "--repeats 5 or more"),
        (["--task", f"{TASK} --repeats 2"], "--repeats 5 or more"),
    ]:
        assert message in project.bisect(*flags, status=2).err


@pytest.mark.parametrize("stage", ["build", "measurement"])
def test_an_interruption_removes_the_worktrees(user, stage):
    wait = f": >{user.folder}/waiting; sleep 60"
    project = Project(user, [wait, wait])
    flags = ["--build", wait] if stage == "build" else []
    process = user.start(*project.words(*flags), env={"TMPDIR": project.temporary})
    wait_until((user.folder / "waiting").exists, f"the {stage}")
    process.send_signal(signal.SIGINT)
    process.communicate(timeout=60)
    assert process.returncode == 130
    assert project.state() == project.before


def test_a_benchmark_that_fails_at_an_end_is_named(user):
    assert "work fails at --bad" in Project(user, ["echo cost 1", "exit 4"]).bisect(status=2).err


def test_it_follows_a_change_that_ends_in_a_timeout(user):
    project = Project(user, ["echo cost 1"] * 3 + ["sleep 60"] * 2)
    found = project.bisect("--task", f"{TASK} --timeout 2", "--format=json").json()
    assert found["commit"] == project.hashes[3]
    assert found["change"]["verdict"] == "timeout"


def test_a_killed_bisection_is_resumed(user):
    scripts = costs(*[100] * 5, *[200] * 3)
    hold = user.write("hold", "")
    scripts[5] = f": >{user.folder}/waiting; while [ -e {hold} ]; do sleep 0.05; done\n{scripts[5]}"
    project = Project(user, scripts)
    process = user.start(*project.words("--out=search"), env={"TMPDIR": project.temporary})
    wait_until((user.folder / "waiting").exists, "the first bad commit")
    process.kill()
    process.communicate()
    hold.unlink()
    document = user("bench.resume", "search", "--format=json").json()
    assert document["commit"] == project.hashes[5]
