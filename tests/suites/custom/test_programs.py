import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchlab.suites.custom.programs import programs_of
from benchlab.suites.custom.template import command
from tests.support import suite_file
from tests.targets.places import reach


@pytest.mark.parametrize(
    ("line", "search_path", "expected"),
    [
        ("/opt/tool /tmp/output", "", ["/opt/tool"]),
        ("LC_ALL=C '/opt/my tool' 2>&1 >/tmp/log | wc -c", "", ["/opt/my tool", "wc"]),
        ("env A=1 python3 /opt/script.py /tmp/output", "", ["python3", "/opt/script.py"]),
        ("cd /tmp\n<in tool \"$(other '|')\" # not; this", "", ["cd", "tool", "other"]),
        ("./made && $OTHER; tool", "/a:relative:/b", ["/a/tool", "/b/tool"]),
    ],
)
def test_programs_and_scripts_are_found_but_never_an_output(line, search_path, expected):
    assert list(programs_of(command(line, {}), search_path)) == expected


@given(st.text(" \n'\"\\|&;()<>$=/a#"))
def test_any_line_gives_only_plain_names(line):
    assert not [name for name in programs_of(["sh", "-c", line], "") if "$" in name or not name]


@pytest.mark.parametrize("place", ["local", "adb", "busybox"])
def test_a_missing_program_fails_its_pipeline(user, request, place):
    lines = {
        "missing": "no-such-tool | wc -c",
        "expected": "{ no-such-tool || true; } | wc -c",
        "cut": "yes | head",
    }
    user(
        "bench.run",
        suite_file(user, **lines),
        "--on",
        reach(request, place),
        "--repeats=1",
        status=1,
    )
    assert [case["status"] for case in user.record()["cases"]] == ["failed", "passed", "passed"]
    assert "no-such-tool" in user.cases()["missing"]["message"]


@pytest.mark.parametrize("name", ["python", "timeout", "file"])
def test_versus_changes_a_var_that_is_named_like_a_flag(user, name):
    user(
        "bench.run",
        suite_file(user, top=f"vars.{name} = 'true'", a=f"{{{name}}}"),
        f"--versus={name}=false",
        status=1,
    )
    assert [case["status"] for case in user.record()["cases"]] == ["passed", "failed"]


def test_a_var_that_a_matrix_hides_gets_a_warning(user):
    file = user.write(
        "s.toml", "vars.n = 1\n[[cases]]\nname = 'a'\ncommand = 'echo {n}'\nmatrix.n = [5]"
    )
    assert "does not reach the case a" in user("bench.run", file, "--set=n=9", "--repeats=1").out


def test_a_missing_file_on_the_target_is_bad_input(user):
    file = suite_file(user, top="files = ['target:/no/such/file']", a="true")
    assert "no /no/such/file" in user("bench.run", file, status=2).err


def test_single_brackets_are_explained(user):
    assert (
        "[[cases]]"
        in user(
            "bench.run", user.write("s.toml", "[cases]\nname = 'a'\ncommand = 'b'"), status=2
        ).err
    )
