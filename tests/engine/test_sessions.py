import zipfile
from pathlib import Path

from tests.support import ROOT, samples, suite_file

OFFLINE = {"UV_OFFLINE": "1", "UV_NO_CACHE": "1"}


def wheel(user, version):
    name = f"marker-{version}"
    with zipfile.ZipFile(user.folder / f"{name}-py3-none-any.whl", "w") as archive:
        archive.writestr("marker.py", f"print({version})")
        archive.writestr(
            f"{name}.dist-info/METADATA",
            f"Metadata-Version: 2.1\nName: marker\nVersion: {version}\n",
        )
        archive.writestr(
            f"{name}.dist-info/WHEEL",
            "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        )
        archive.writestr(f"{name}.dist-info/RECORD", "")
    return f"requirements = ['./{name}-py3-none-any.whl']\nmetrics.version.pattern = '\\d'\nrepeats = 1"


def test_a_session_is_reused_until_its_requirements_change(user):
    env = OFFLINE | {"BENCHLAB_CACHE": user.folder / "cache"}
    for version, is_new in ((1, True), (1, False), (2, True)):
        if is_new:
            suite_file(user, top=wheel(user, version), a="python -c 'import marker'")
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
