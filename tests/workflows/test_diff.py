"""`bench.diff`."""

import shutil
import signal
import subprocess
import sys

import pytest

from tests.support import need_programs, sampled, samples, wait_until

SUITE = """
vars.tool = ""
repeats = 5
[[cases]]
name = "work"
command = "{tool}"
metrics.cost = { pattern = 'cost (\\d+)', primary = true }
"""
BUILD = "echo >>$BUILDS; cat *.part >tool && chmod +x tool"


class Project:
    def __init__(self, user):
        need_programs("git")
        self.user = user
        self.folder = user.folder / "repo"
        self.env = {"BENCHLAB_CACHE": user.folder / "cache", "BUILDS": user.folder / "builds"}
        self.task = f"bench.run {user.write('suite.toml', SUITE)} --set tool={{worktree}}/tool"
        user.write("repo/a.part", "#!/bin/sh\n")
        self.git("init", "--initial-branch=main")
        self.first = self.commit(1000)

    def git(self, *words, folder=None):
        identity = ["-c", "user.name=Test", "-c", "user.email=test@example.org"]
        argv = ["git", *identity, "-c", "protocol.file.allow=always", *words]
        return subprocess.check_output(argv, cwd=folder or self.folder, text=True).strip()

    def commit(self, cost):
        self.user.write("repo/b.part", f"echo cost {cost}\n")
        self.git("add", ".")
        self.git("commit", "-m", f"Cost {cost}")
        return self.git("rev-parse", "HEAD")

    def files(self):
        return {path: path.read_bytes() for path in self.folder.rglob("*") if path.is_file()}

    def words(self, *words):
        return "bench.diff", "--repo=repo", "--build", BUILD, "--task", self.task, *words

    def diff(self, *words, status=0):
        before = self.files()
        done = self.user(*self.words(*words), env=self.env, status=status)
        assert self.files() == before
        return done

    def costs(self):
        return [set(samples(case, "cost")) for case in self.user.record()["cases"]]

    def builds(self):
        return len((self.user.folder / "builds").read_text())

    def kept(self):
        return [path for path in self.user.folder.glob("cache/builds/*") if "." not in path.name]


@pytest.fixture
def project(user):
    return Project(user)


def test_a_runs_flags_are_taken_directly_and_win_over_those_of_the_task(user, project):
    project.commit(1040)
    project.task += " --threshold 1 --env A=1 --label by=task"
    flags = ["--threshold", "5", "--repeats", "6", "--env", "B={worktree}", "--store", "elsewhere"]
    project.diff("HEAD~", *flags)
    [folder] = (user.folder / "elsewhere").glob("*-diff-*")
    options = user.record(folder)["options"]
    assert (options["threshold"], options["repeats"], options["label"]) == (5, 6, {"by": "task"})
    assert options["env"] == {"A": "1", "B": "{worktree}"}


def test_a_dry_run_builds_nothing_and_a_flag_of_another_meaning_is_refused(user, project):
    assert f"{project.folder}/tool" in project.diff("HEAD", "--dry-run").out
    assert not (user.folder / "builds").exists()
    project.task = "bench.fpga --dir {worktree}"
    assert "means something else" in project.diff("HEAD", "--count=instructions", status=2).err


def test_a_run_has_the_name_of_its_folder_and_the_provenance_of_both_sides(user, project):
    project.diff("HEAD", "HEAD")
    record = user.record()
    assert record["id"] == user.latest().name
    assert record["provenance"]["commit"] == record["changed_provenance"]["commit"] == project.first


def test_the_working_tree_is_measured_with_all_its_changes(user, project):
    project.user.write("repo/gone.part", "echo cost 1\n")
    project.git("add", ".")
    (project.folder / "gone.part").unlink()
    (project.folder / "b.part").unlink()
    user.write("repo/c new.part", "echo cost 1300\n")
    project.diff("main", status=1)
    assert project.costs() == [{1000}, {1300}]
    assert user.record()["revision"] == project.first
    assert user.record()["versus"]["revision"].startswith(f"{project.first}-dirty-")

    user.write("repo/c new.part", "echo cost 1000\n")
    project.diff("main")
    assert project.builds() == 3, "the base's build is kept"
    assert len({len(str(path)) for path in project.kept()}) == 1
    project.diff("main", "--keep=0")
    assert (project.builds(), project.kept()) == (3, [])


def test_three_dots_start_at_the_merge_base(project):
    project.git("checkout", "-b", "topic")
    project.commit(900)
    project.git("checkout", "main")
    project.commit(500)
    project.diff("main...topic")
    assert project.costs() == [{1000}, {900}]


def test_relative_paths_start_in_each_sides_worktree(user, project, sshd):
    project.commit(1200)
    project.task = "bench.cmd ./tool --repeats 5 --warmup 0 --threshold 1000"
    for flags in ([], ["--on", sshd.on]):
        project.diff("HEAD~", "HEAD", *flags)
        logs = [user.latest() / case["logs"][0] for case in user.record()["cases"]]
        assert [log.read_text() for log in logs] == ["cost 1000\n", "cost 1200\n"]


def test_a_submodule_comes_from_the_users_copy(user, project):
    user.write("library/cost", "700")
    for words in (["init"], ["add", "."], ["commit", "-m."]):
        project.git(*words, folder=user.folder / "library")
    project.git("submodule", "add", "../library")
    project.commit('$(cat "${0%/*}/library/cost")')
    user.write("repo/library/cost", "600")
    project.diff("HEAD")
    assert project.costs() == [{700}, {600}]


def test_a_python_project_imports_its_own_side(user, project):
    user.write("repo/pyproject.toml", "")
    user.write("repo/src/mine/__init__.py", "print('old')")
    project.commit(1)
    user.write("repo/src/mine/__init__.py", "print('new')")
    project.env["PYTHONPATH"] = project.folder / "src"
    project.task = (
        f"bench.cmd '{sys.executable} -B -c \"import mine\"' --repeats 5 --threshold 1000"
    )
    project.diff("HEAD")
    logs = [user.latest() / case["logs"][0] for case in user.record()["cases"]]
    assert [log.read_text() for log in logs] == ["old\n", "new\n"]


@pytest.mark.parametrize(
    ("words", "status", "complaint"),
    [
        (["absent"], 2, "'absent' is no commit"),
        (["main", "--build=exit 3"], 2, "The base"),
        (["main", "--task=bench.run /suite.toml"], 2, "every commit would measure the same"),
        (["main", "--build=test ! -e new"], 1, "The changed side"),
    ],
)
def test_what_cannot_be_compared_is_named(user, project, words, status, complaint):
    user.write("repo/new", "")
    assert complaint in project.diff(*words, status=status).err


def test_ctrl_c_leaves_no_half_built_worktree(user, project):
    process = user.start(
        *project.words("main", "--build=touch $BUILDS; sleep 300"), env=project.env
    )
    wait_until((user.folder / "builds").exists, "the build")
    process.send_signal(signal.SIGINT)
    assert process.wait() == 130
    assert project.kept() == []


def test_a_diff_is_resumed_after_its_builds_are_gone_and_then_extended(project, user):
    user.write("repo/b.part", "sleep 0.1; echo cost 2000\n")
    process = user.start(*project.words("main", "--out=run"), env=project.env)
    wait_until(lambda: len(sampled(user.folder / "run")) > 3, "samples")
    process.send_signal(signal.SIGINT)
    process.communicate()
    shutil.rmtree(user.folder / "cache")
    user("bench.resume", "run", env=project.env, status=1)
    assert [set(samples(case, "cost")) for case in user.record("run")["cases"]] == [{1000}, {2000}]
    user("bench.extend", "run", env=project.env, status=1)


def test_a_detached_diff_brings_its_verdict(project, user):
    user.write("repo/b.part", "echo cost 2000\n")
    run = user(*project.words("main", "--detach"), env=project.env).out.strip()
    assert "regressed" in user("bench.attach", run, env=project.env, status=1).out
