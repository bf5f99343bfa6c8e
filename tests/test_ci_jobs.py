"""The GitHub Action and the GitLab job, in checkouts like those that their runners make."""

import json
import os
import re
import subprocess
import sys

import pytest
import yaml

from tests.standins.forge import Forge
from tests.support import ROOT, Done, costs_suite, need_programs

SUITE = """
python = "caller"
vars.root = ""
[[cases]]
name = "work"
command = "cat {root}/src/cost"
metrics.cost = { pattern = '(\\d+)', primary = true }
"""
PROJECT = """
[project]
task = "bench.run {worktree}/bench/suite.toml --set root={worktree}"
"""


def git(folder, *words):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.org"]
    return subprocess.check_output(["git", *identity, *words], cwd=folder, text=True).strip()


class Server:
    """A repository in which `main` got slower after the branch `topic` left it.

    old - fork - (20 commits) - main - merge - queued
             \\- (20 commits) - topic -/
    """

    def __init__(self, folder):
        self.folder = folder
        git(folder, "init", "--quiet", "--initial-branch=main")
        git(folder, "config", "uploadpack.allowAnySHA1InWant", "true")
        git(folder, "config", "uploadpack.allowFilter", "true")
        files = {"benchlab.toml": PROJECT, "bench/suite.toml": SUITE, "src/cost": "1000"}
        self.old = self.commit(files)
        self.fork = self.commit({"README": "Start"})
        git(folder, "checkout", "--quiet", "-b", "topic")
        self.topic = self.commit({"README": "Better"}, after=20)
        git(folder, "checkout", "--quiet", "main")
        self.main = self.commit({"src/cost": "2000"}, after=20)
        git(folder, "checkout", "--quiet", "--detach")
        git(folder, "merge", "--quiet", "--no-ff", "--message=Merge", "topic")
        self.merge = git(folder, "rev-parse", "HEAD")
        self.queued = self.commit({"src/cost": "3000"})
        git(folder, "update-ref", "refs/pull/1/merge", self.merge)
        git(folder, "update-ref", "refs/heads/queue", self.queued)

    def commit(self, files, after=0):
        for number in range(after):
            git(self.folder, "commit", "--quiet", "--allow-empty", f"--message={files} {number}")
        for name, text in files.items():
            (self.folder / name).parent.mkdir(exist_ok=True)
            (self.folder / name).write_text(text)
        git(self.folder, "add", ".")
        git(self.folder, "commit", "--quiet", "--message=Change")
        return git(self.folder, "rev-parse", "HEAD")

    def check_out(self, folder, ref, *, sparse=False, depth=("--depth=1",)):
        """What actions/checkout does. Its sparse checkout is also a partial clone."""
        local = "refs/remotes/" + ref.replace("heads/", "origin/")
        git(folder.parent, "init", "--quiet", folder)
        git(folder, "remote", "add", "origin", self.folder.as_uri())
        flags = [*depth, *(["--filter=blob:none"] if sparse else [])]
        git(folder, "fetch", "--quiet", *flags, "origin", f"+refs/{ref}:{local}")
        if sparse:
            git(folder, "sparse-checkout", "set", "bench")
        git(folder, "checkout", "--quiet", local)
        return folder

    def pull_request(self, source=1):
        """GitHub leaves `base.sha` where it was when the pull request was opened."""
        base = {"ref": "main", "sha": self.fork, "repo": {"id": 1}}
        head = {"ref": "topic", "sha": self.topic, "repo": {"id": source}}
        return {"pull_request": {"number": 1, "base": base, "head": head}}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    need_programs("git")
    return Server(tmp_path_factory.mktemp("server"))


def run(argv, folder, **variables):
    env = os.environ | {"BENCHLAB_CACHE": str(folder.parent / "cache")}
    env |= {name: str(value) for name, value in variables.items()}
    done = subprocess.run(argv, cwd=folder, env=env, capture_output=True, text=True)
    return Done(done.returncode, done.stdout, done.stderr)


def run_script(script, folder, **variables):
    return run(["bash", "-eo", "pipefail", "-c", script], folder, **variables)


def github_variables(checkout, name, event, base="", head="HEAD"):
    (checkout.parent / "event.json").write_text(json.dumps(event))
    return {
        "GITHUB_EVENT_NAME": name,
        "GITHUB_EVENT_PATH": checkout.parent / "event.json",
        "INPUT_BASE": base,
        "INPUT_HEAD": head,
    }


def choose(checkout, *event, **inputs):
    script = ROOT / ".github/action/commits.py"
    return run([sys.executable, script], checkout, **github_variables(checkout, *event, **inputs))


def chosen(checkout, *event, **inputs):
    done = choose(checkout, *event, **inputs)
    assert done.status == 0, done.err
    return done.out.split()


def test_a_merge_commit_is_compared_with_its_first_parent_and_the_commits_between_come(
    server, tmp_path
):
    checkout = server.check_out(tmp_path / "checkout", "pull/1/merge", sparse=True)
    event = {"before": server.old, **server.pull_request()}
    for base in ("", server.fork):
        assert chosen(checkout, "pull_request", event, base=base) == [server.main, server.merge]
    between = "rev-list", f"{server.main}..{server.merge}"
    assert git(checkout, *between) == git(server.folder, *between)


@pytest.mark.parametrize("depth", [["--depth=1"], []], ids=["shallow", "whole"])
def test_a_branch_is_compared_with_its_merge_base(server, tmp_path, depth):
    checkout = server.check_out(tmp_path / "checkout", "heads/topic", depth=depth)
    new_branch = {"before": "0" * 40, "repository": {"default_branch": "main"}}
    assert chosen(checkout, "pull_request", server.pull_request()) == [server.fork, server.topic]
    assert chosen(checkout, "push", new_branch) == [server.fork, server.topic]
    assert git(checkout, "rev-parse", "--is-shallow-repository") == "false" or depth


def test_pull_request_target_measures_the_pull_request_but_no_fork_unasked(server, tmp_path):
    checkout = server.check_out(tmp_path / "checkout", "heads/main")
    own, forked = (("pull_request_target", server.pull_request(source)) for source in (1, 2))
    refused = choose(checkout, *forked)
    assert (refused.status, "secrets" in refused.err) == (2, True)
    assert chosen(checkout, *own) == [server.fork, server.topic]
    assert chosen(checkout, *forked, head="refs/pull/1/merge") == [server.main, server.merge]
    assert "already part of main" in choose(checkout, "pull_request", own[1]).err


def test_the_inputs_name_revisions_that_the_checkout_lacks(server, tmp_path):
    checkout = server.check_out(tmp_path / "checkout", "heads/queue")
    assert chosen(checkout, "push", {"before": server.old}) == [server.old, server.queued]
    manual = checkout, "workflow_dispatch", {}
    assert chosen(*manual, base="origin/main", head="topic") == [server.main, server.topic]
    assert chosen(*manual, base="HEAD~23") == [server.fork, server.queued]
    for base, cause in [("", "has no base"), ("nowhere", "nowhere"), ("main~99", "is no commit")]:
        done = choose(*manual, base=base)
        assert (done.status, cause in done.err) == (2, True)


@pytest.mark.slow
def test_the_action_fails_a_regression_in_a_merge_queue_and_leaves_its_reports(server, tmp_path):
    checkout = server.check_out(tmp_path / "checkout", "heads/queue")
    event = {"merge_group": {"base_sha": server.merge, "head_sha": server.queued}}
    done = run_script(
        yaml.safe_load((ROOT / "action.yml").read_text())["runs"]["steps"][0]["run"],
        checkout,
        **github_variables(checkout, "merge_group", event),
        **dict.fromkeys(("INPUT_TASK", "INPUT_BUILD", "INPUT_SHARD"), ""),
        INPUT_EXPLAIN="true",
        GITHUB_ACTION_PATH=ROOT,
        GITHUB_OUTPUT=tmp_path / "output",
        GITHUB_STEP_SUMMARY=tmp_path / "summary",
        RUNNER_TEMP=tmp_path,
    )
    assert done.status == 1, done.err
    outputs = dict(re.findall(r"^(\w+)=(.*)", (tmp_path / "output").read_text(), re.M))
    folder = tmp_path / outputs["folder"]
    assert outputs["status"] == "1"
    assert "work" in (tmp_path / "summary").read_text()
    assert "<failure" in (folder / "junit.xml").read_text()
    assert (folder / "report.html").exists()
    assert ratios(folder) == [pytest.approx(3000 / 2000)]


@pytest.mark.slow
def test_the_gitlab_job_blames_a_merge_trains_car_for_its_own_change_only(server, tmp_path):
    checkout = server.check_out(tmp_path / "checkout", "heads/queue", depth=())
    run([sys.executable, "-m", "benchlab", "bench.init", "--ci=gitlab"], checkout)
    job = yaml.safe_load((checkout / ".gitlab/benchmarks.gitlab-ci.yml").read_text())["benchmarks"]
    variables = {
        "CI_MERGE_REQUEST_DIFF_BASE_SHA": server.fork,
        "CI_MERGE_REQUEST_TARGET_BRANCH_SHA": server.merge,
        "PATH": f"{sys.prefix}/bin:{os.environ['PATH']}",
    }
    done = run_script("\n".join(job["script"]), checkout, **variables)
    assert done.status == 1, done.err
    run_script("\n".join(job["after_script"]), checkout, **variables)
    assert "<failure" in (checkout / job["artifacts"]["reports"]["junit"]).read_text()
    assert (checkout / "benchlab-run/report.html").exists()
    assert ratios(checkout / "benchlab-run") == [pytest.approx(3000 / 2000)]


def ratios(folder):
    findings = json.loads((folder / "comparison.json").read_text())["cases"]
    return [finding["ratio"] for finding in findings if finding["gates"]]


@pytest.mark.slow
def test_the_action_joins_downloaded_shards_into_one_verdict_and_one_comment(user, tmp_path):
    suite = costs_suite(user, "a", "b", "c")
    for number in (1, 2):
        flags = f"--shard={number}/2", f"--out=runs/benchlab-job-{number}"
        user("bench.run", suite, "--versus=cost=2000", *flags, status=1)
    with Forge("github", tmp_path) as forge:
        done = run_script(
            yaml.safe_load((ROOT / "action.yml").read_text())["runs"]["steps"][-1]["run"],
            user.folder,
            **forge.variables,
            INPUT_RUNS="runs",
            GITHUB_ACTION_PATH=ROOT,
            GITHUB_STEP_SUMMARY=tmp_path / "summary",
            RUNNER_TEMP=tmp_path,
        )
    assert done.status == 1, done.err
    [body] = forge.bodies()
    assert body.count("higher by") == 3
