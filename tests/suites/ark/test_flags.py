"""What `bench.ark` makes of its flags."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchlab.engine.request import make_request
from benchlab.errors import BadInput
from benchlab.lab.file import Lab
from benchlab.suites.ark import ArkSuite
from benchlab.suites.ark.arguments import split_options
from benchlab.tasks.preparser import parse
from benchlab.tasks.suite_tasks import suite_task
from tests.support import ENTRY_POINTS


@pytest.fixture
def plan(ark, user, monkeypatch):
    monkeypatch.chdir(user.folder)

    def make(*words):
        suite = ArkSuite()
        return suite.plan(
            make_request(
                suite, parse(suite_task(suite), ["--bindir", "build/bin", *words]), Lab()
            ).options
        )

    return make


@pytest.mark.parametrize("via", ENTRY_POINTS)
def test_the_original_command_line_needs_no_toolchain_to_be_shown(user, via):
    flags = "--target device --bindir /data/ark/bin --libdir /data/ark/lib --host-builddir out --mode=aot"
    flags += " --interpreter-type=cpp --aot-options a=1,b=2 --test-name get_known_class_field --log-level debug"
    options = "--runtime-options=interpreter-type=irtoc, gc-type=stw"
    title, _, assemble, compile_ahead, run = user(
        "bench.ark", *flags.split(), options, "--dry-run", via=via
    ).out.splitlines()
    assert title.startswith("# On hdc:")
    assert "env LD_LIBRARY_PATH=/data/ark/lib /data/ark/bin/ark_asm " in assemble
    assert "--compiler-ignore-failures=false --a=1 --b=2 --paoc-panda-files " in compile_ahead
    assert " /data/ark/bin/ark --boot-panda-files=/data/ark/lib/etsstdlib.abc " in run
    assert " --interpreter-type=irtoc --gc-type=stw --compiler-enable-jit=false --aot-file " in run


def test_without_a_toolchain_only_a_dry_run_works(user):
    assert "bench.ark --bindir BUILD/bin" in user("bench.ark", status=2).err
    assert (
        user("bench.ark", "--dry-run", "--interpreter_type", "llvm").out.count(
            "--interpreter-type=llvm"
        )
        == 6
    )


@pytest.mark.parametrize(
    ("flags", "options", "mode", "interpreter", "warnings"),
    [
        ("", "interpreter-type=irtoc, compiler-enable-jit=true", "jit", "irtoc", 0),
        (
            "--mode aot --interpreter-type irtoc",
            "compiler-enable-jit=true,interpreter-type=llvm",
            "jit",
            "llvm",
            2,
        ),
        ("--mode aot", "compiler-enable-jit=true,compiler-enable-jit=false", "aot", "cpp", 0),
        ("--mode JIT,jit", "", "jit", "cpp", 0),
    ],
)
def test_runtime_options_have_the_last_word(plan, flags, options, mode, interpreter, warnings):
    made = plan(*flags.split(), "--runtime-options", options, "--test-name", "calls")
    assert [launch.params for launch in made.launches] == [
        {"mode": mode, "interpreter": interpreter}
    ]
    assert len(made.warnings) == warnings


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_test_list_is_read_as_people_save_it(plan, user, encoding):
    user.write("list.txt", "# mine\r\n fields \r\n\r\nCalls.pa\r\nfields\r\n".encode(encoding))
    assert [launch.name for launch in plan("--test-list", "list.txt").launches] == [
        "fields",
        "calls",
    ]
    assert [
        launch.name for launch in plan("--test-list", "list.txt", "--test-name", "arrays").launches
    ] == ["arrays"]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--bindir nowhere", "--bindir: .* is no folder"),
        ("--bindir empty", "There is no ark at"),
        ("--libdir nowhere", "--libdir: .* is no folder"),
        ("--sourcedir nowhere", "is no folder"),
        ("--sourcedir empty", "holds no .pa file"),
        ("--sourcedir target:/data", "must be on this machine"),
        ("--skiplist-dir nowhere", "--skiplist-dir: .* is no folder"),
        ("--test-name cals", "Did you mean 'calls'"),
        ("--test-list nowhere", "Cannot read"),
        ("--test-list empty/blank.txt", "names no benchmark"),
        ("--test-list typo.txt", "typo.txt, line 2: .* no benchmark 'feilds'"),
        ("--wrapper nowhere", "Cannot read"),
        ("--runtime core", "There is no arkstdlib.abc"),
        ("--runtime-options interpreter-type=irtok", "Did you mean 'irtoc'"),
        ("--mode jit --runtime-options compiler-enable-jit=false", "only --mode int,jit"),
        ("--mode int,jit --runtime-options compiler-enable-jit=off", "only --mode int,jit"),
        ("--mode aot --runtime-options no-async-jit", "refuses no-async-jit"),
        ("--language ets --runtime core", "ArkTS needs the ETS runtime"),
        ("--target host --on adb", "conflicts"),
        ("--target device --on local", "conflicts"),
    ],
)
def test_a_mistake_is_named(plan, user, flags, message):
    user.write("empty/blank.txt", "\n")
    user.write("typo.txt", "calls\nfeilds\n")
    with pytest.raises(BadInput, match=message):
        plan(*flags.split())


@given(
    st.lists(st.from_regex(r"[a-z][a-z-]*(=[\w:/.=-]+)?", fullmatch=True)),
    st.sampled_from([",", ", ", " ,--", ",,"]),
)
def test_options_get_their_dashes(options, separator):
    assert split_options(separator.join(options)) == [f"--{option}" for option in options]
