from pathlib import Path

import pytest

from benchlab.engine import requirements
from tests.support import ROOT, plug_in, samples, suite_file, wheel

OFFLINE = {"UV_OFFLINE": "1", "UV_NO_CACHE": "1"}


def requiring(user, version):
    file = wheel(user, "marker", version).name
    return f"requirements = ['./{file}']\nmetrics.version.pattern = '\\d'\nrepeats = 1"


def test_a_session_is_reused_until_its_requirements_change(user):
    env = OFFLINE | {"BENCHLAB_CACHE": user.folder / "cache"}
    for version, is_new in ((1, True), (1, False), (2, True)):
        if is_new:
            suite_file(user, top=requiring(user, version), a="python -c 'import marker'")
        assert ("nox: making" in user("bench.run", "suite.toml", env=env).err) == is_new
        assert samples(user.cases()["a"], "version") == [version]
        assert user.record()["session"]["packages"] == {"marker": str(version)}


def test_a_session_holds_the_running_benchlab_and_none_of_its_dependencies(user):
    code = "import benchlab.paths as p, importlib.util as u; print(p.PACKAGE, u.find_spec('rich'))"
    user("bench.run", suite_file(user, a=f'python -c "{code}"'), "--repeats=1", env=OFFLINE)
    assert (
        Path(user.latest(), user.cases()["a"]["logs"][0]).read_text()
        == f"{ROOT}/src/benchlab None\n"
    )


def test_a_requirement_that_cannot_be_met_is_bad_input(user):
    file = suite_file(user, top="requirements = ['./absent']", a="true")
    done = user(
        "bench.run", file, env=OFFLINE | {"BENCHLAB_CACHE": user.folder / "cache"}, status=2
    )
    assert "could not make the session" in done.err
    assert not (user.folder / "results").exists()


def test_versus_requirements_compares_two_versions_of_a_package(user):
    env = OFFLINE | {"BENCHLAB_CACHE": user.folder / "cache"}
    file = suite_file(user, top=requiring(user, 1), a="python -c 'import marker'")
    other = wheel(user, "marker", 2).name
    user("bench.run", file, f"--versus=requirements={other}", "--repeats=2", env=env, status=None)
    record = user.record()
    versions = {case["side"]: set(samples(case, "version")) for case in record["cases"]}
    assert versions == {"base": {1}, "changed": {2}}
    assert record["session"]["changed"]["packages"] == {"marker": "2"}
    assert len(record["session"]["changed"]["folder"]) == len(record["session"]["folder"])


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("My_Lib==2", ["other", "My_Lib==2"]),
        (
            "my.lib[fast] >= 2; python_version > '3'",
            ["other", "my.lib[fast] >= 2; python_version > '3'"],
        ),
        ("/w/my_lib-2.0-py3-none-any.whl", ["other", "/w/my_lib-2.0-py3-none-any.whl"]),
        ("my-lib @ /src/lib", ["other", "my-lib @ /src/lib"]),
        ("my-lib-extra", ["my-lib==1", "other", "my-lib-extra"]),
    ],
)
def test_a_line_replaces_the_requirement_of_its_name(line, expected):
    assert requirements.replaced(["my-lib==1", "other"], [line]) == expected


def test_a_command_inherits_pythonpath_and_is_warned_when_it_shadows_a_requirement(user):
    user.write("mine/marker.py", "print(7)")
    env = OFFLINE | {"BENCHLAB_CACHE": user.folder / "cache", "PYTHONPATH": user.folder / "mine"}
    user(
        "bench.run",
        suite_file(user, top=requiring(user, 1), a="python -c 'import marker'"),
        env=env,
    )
    assert samples(user.cases()["a"], "version") == [7]
    assert any("mine/marker.py" in warning for warning in user.record()["warnings"])


PINNING = """
    from benchlab.api import Launch, Measurement, Needs, Plan, Result, Suite

    class Probe(Launch):
        def prepare(self, site):
            site.once("made", lambda: site.run(["touch", "made"], stage="make"))
            return {{"size": Measurement(3, "B")}}

        def measure(self, site, seed):
            import rich
            site.warn("seen from the worker")
            outcome = site.run(["sh", "-c", 'test -f made && echo "$PYTHONPATH"; exit $0', self.name])
            details = {{"pythonpath": "".join(outcome.lines())}}
            yield Result({{"rich": Measurement(rich.MAJOR, "")}}, details=details)

    class Own(Suite):
        name, summary = "own", "Pins a library that benchlab uses too."

        def needs(self, values, *, local):
            return Needs(["{wheel}"], isolated=True)

        def plan(self, values):
            import rich
            return Plan([Probe(name="0"), Probe(name="5")], details={{"rich": rich.MAJOR}})
"""


@pytest.mark.parametrize("on", ["local", "local,local"])
def test_a_plug_in_that_pins_an_older_rich_gets_it(user, on):
    env = plug_in(user, PINNING.format(wheel=wheel(user, "rich", 9, "MAJOR = 9")))
    env |= OFFLINE | {"BENCHLAB_CACHE": user.folder / "cache"}
    user("bench.own", "--repeats=2", "--on", on, env=env, status=1)
    passed, failed = user.record()["cases"]
    assert (samples(passed, "rich"), samples(passed, "size")) == ([9, 9], [3])
    assert passed["details"] == {"pythonpath": ""}
    assert failed["message"] == "sh ended with exit status 5."
    assert user.record()["details"] == {"rich": 9}
    assert "seen from the worker" in user.record()["warnings"]
