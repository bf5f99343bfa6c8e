"""What follows from footprints: `same_code`, the refusals of `bench.diff`, and those of a resume."""

import os
import subprocess

import pytest

from tests.support import gating, need_programs, samples, suite_file, warnings_of

METRIC = "metrics.cost = { pattern = 'cost (\\d+)', primary = true }"


def program(cost):
    stamps = 'const char *stamps = __FILE__ " " __DATE__ " " __TIME__ " " COMMIT;'
    return f'#include <stdio.h>\n{stamps}\nint main(void) {{ puts("cost {cost}"); return !*stamps; }}\n'


class Project:
    """A repository in the user's folder, with a suite file whose commands print their cost."""

    BUILD = """cc -g -DCOMMIT="\\"$(git rev-parse HEAD)\\"" -o tool "$PWD/tool.c" """

    def __init__(self, user):
        need_programs("git", "cc")
        self.user = user
        self.outside = user.folder / "outside"
        self.outside.mkdir()
        user.folder /= "repo"
        user.write(".gitignore", "tool\nresults\n")
        self.git("init")

    def git(self, *words):
        identity = ["-c", "user.name=Test", "-c", "user.email=test@example.org"]
        subprocess.run(["git", *identity, *words], cwd=self.user.folder, check=True)

    def commit(self, files):
        for name, text in files.items():
            self.user.write(name, text)
        self.git("add", ".")
        self.git("commit", "-m", "Change")

    def diff(self, task, *words, build=BUILD, status=0):
        env = {
            "BENCHLAB_CACHE": self.outside / "cache",
            "PATH": f"{self.outside}:{os.environ['PATH']}",
        }
        words = "HEAD~", "HEAD", "--build", build, "--task", task, *words
        return self.user("bench.diff", *words, env=env, status=status)


@pytest.fixture
def project(user):
    return Project(user)


def test_only_the_cases_that_use_something_that_changed_are_measured(project, user):
    cases = {
        "stamped program": "command = './tool'",
        "data": "command = 'cat data'",
        "marker": "command = 'test -e docs.d/marker; ./tool'",
        "listing": "command = 'ls docs.d; ./tool'",
        "setup": "setup = 'cp data made'\ncommand = './tool'",
    }
    top = "python = 'caller'\nfiles = ['tool', 'data', 'docs.d']\n"
    text = "".join(f"[[cases]]\nname = '{name}'\n{how}\n{METRIC}\n" for name, how in cases.items())
    project.commit(
        {"tool.c": program(100), "data": "cost 100", "docs.d/a": "", "s.toml": top + text}
    )
    project.commit({"README.md": "New", "data": "cost 200", "docs.d/marker": ""})
    project.diff("bench.run s.toml", build=f"sleep 1; {project.BUILD}", status=1)
    found = {each["name"]: (each["verdict"], each["reason"]) for each in gating(user)}
    assert found.pop("stamped program") == ("unchanged", "same_code")
    assert found.pop("data") == ("regressed", None)
    assert set(found.values()) == {("unchanged", None)}
    cases = user.cases()
    assert not samples(cases["stamped program"], "cost")
    assert cases["data"]["details"]["footprint"]["changed"] == ["data"]


def test_a_change_to_the_docs_takes_no_samples_unless_all_are_to_be_measured(project, user):
    asks_git = "import module, os; os.system('git describe --dirty --always; git show -s')"
    project.commit({"tool.c": program(100), "module.py": "", "bench.py": asks_git})
    project.commit({"benchlab.toml": "", "README.md": "New", "docs/page.txt": "New"})
    task = "bench.cmd ./tool 'python3 bench.py' --warmup 0"
    assert "No case ran anything that changed" in project.diff(task).out
    assert [each["reason"] for each in gating(user)] == ["same_code"] * 2
    assert user.record()["status"] == "passed"
    project.diff("bench.cmd ./tool", "--measure-all", "--tolerance=none", "--budget=5", status=None)
    assert all(samples(case) for case in user.record()["cases"])
    assert "No case runs anything that changed" in warnings_of(user.record())[0]


def test_a_service_belongs_to_the_footprint(project, user):
    suite = f"""python = 'caller'
        files = ['serve']
        services.own = {{ command = 'sh serve', ready = 'test -s up' }}
        [[cases]]
        name = 'client'
        command = 'cat up; rm up'
        {METRIC}"""
    project.commit({"s.toml": suite, "serve": "echo cost 100 >up; exec sleep 300"})
    project.commit({"serve": "echo cost 200 >up; exec sleep 300"})
    project.commit({"README.md": "New"})
    project.diff("bench.run s.toml", build="true")
    assert gating(user)[0]["reason"] == "same_code"
    project.git("reset", "--hard", "HEAD~")
    project.diff("bench.run s.toml", build="true", status=1)
    assert gating(user)[0]["verdict"] == "regressed"


def test_a_side_that_does_not_run_its_own_code_is_refused(project, user):
    outside, checkout = project.outside, user.folder
    project.commit({"tool.c": program(100), "run.sh": f"{checkout}/tool"})
    project.commit({"tool.c": program(200)})
    subprocess.run(project.BUILD, shell=True, cwd=checkout, check=True)

    def refusal(command, build=project.BUILD):
        return project.diff(f"bench.cmd {command}", build=build, status=2).err

    assert f"runs {checkout}/tool, which is in your checkout" in refusal("'sh run.sh'")
    os.rename(checkout / "tool", outside / "tool")
    assert f"run {outside}/tool, and not their own tool" in refusal("tool")
    os.rename(outside / "tool", outside / "renamed")
    assert "although the build made tool" in refusal("renamed")
    copy = f"renamed --setup 'cp tool {outside}/renamed'"
    assert "which the setups of both write" in refusal(copy)
    install = f"{project.BUILD} && cp tool {outside}/renamed"
    assert f"run {outside}/renamed, which the last build wrote" in refusal("renamed", install)
    link = f"{project.BUILD} && ln -sf $PWD/tool {outside}/renamed"
    assert "belongs to another revision's build" in refusal("renamed", link)
    assert not list(checkout.glob("results/*/run.json"))


def test_a_run_goes_on_only_with_the_files_that_it_used(user):
    user.write("bench.py", "import module; open('log', 'a').write(open('log').read()[:1])")
    user.write("log", "x")
    module = user.write("module.py", "")
    subprocess.run(["python3", "-m", "compileall", "module.py"], cwd=user.folder, check=True)
    flags = "--versus=env.A=1", "--tolerance=none", "--budget=1"
    user("bench.cmd", "python3 -S bench.py", *flags, status=None)
    module.write_text("# Another version")
    assert f"{module} has changed" in user("bench.extend", "latest", status=2).err
    assert str(module) in user("bench.explain", "latest", "--filter=*", status=2).err
    module.write_text("")
    assert user("bench.extend", "latest", "--budget=1", status=None).status != 2


def test_a_command_that_tracing_breaks_is_measured_all_the_same(user):
    need_programs("strace")
    user("bench.run", suite_file(user, top="setup = 'strace true'", a="strace true"), "--repeats=1")
    assert len(samples(user.cases()["a"])) == 1
