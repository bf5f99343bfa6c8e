"""What `bench.bolt` makes of its flags."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchlab.engine.request import make_request
from benchlab.errors import BadInput
from benchlab.lab.file import Lab
from benchlab.suites.bolt import BoltSuite
from benchlab.suites.bolt.shapes import Convolution
from benchlab.tasks.preparser import parse
from benchlab.tasks.suite_tasks import suite_task
from tests.standins import bolt as standin
from tests.support import ENTRY_POINTS

SUITE = BoltSuite()


def options(*words, lab=None):
    return make_request(SUITE, parse(suite_task(SUITE), words), lab or Lab()).options


@pytest.mark.parametrize("via", ENTRY_POINTS)
def test_the_original_command_line_needs_no_build_to_be_shown(user, via):
    flags = "-t tests -k kits -l lib -d 0123ABCD -c 40 -g -p /data/local/tmp/bolt --dry-run"
    title, *lines = user("bench.bolt", *flags.split(), via=via).out.splitlines()
    assert title.startswith("# On adb:0123ABCD:")
    commands = [
        line.partition("taskset 40 WORKDIR/bolt/")[2] for line in lines if not line.startswith("#")
    ]
    assert (len(commands), all(commands)) == (16, True)
    assert {"test_mmm 384 768 768", "test_mmm_int8 384 768 768", "hdr 1 3 720 1280 UCHAR"} < set(
        commands
    )


def test_the_long_flags_mean_the_same():
    short = options(
        *["-t", "a", "-k", "b", "-l", "c", "-d", "D", "-c", "F0", "-g", "-p", "/e", "--seed", "1"]
    )
    long = "--test a --kit b --lib c --device D --cpu_mask 0xf0 --gpu --path /e --seed 1"
    assert options(*long.split()) == short
    assert (short.on, short.cpus, short.workdir) == ("adb:D", [4, 5, 6, 7], "/e")


def test_by_default_the_only_adb_device_is_taken_and_not_pinned():
    assert (options().on, options().cpus) == ("adb", None)
    [target] = [flag for flag in SUITE.flags if flag.name == "on"]
    assert target.help.endswith("Default: the only adb device.")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ([], "No Bolt build is named"),
        (["-t", "nowhere"], "--test: .* is no folder"),
        (["-t", "empty"], "Found none of test_mmm"),
        (["-l", "empty"], "holds no shared library"),
        (["--third-party", "both"], "holds both"),
        (["-c", "0"], "hexadecimal mask"),
        (["-c", "4-7"], "hexadecimal mask"),
        (["-c", "40", "--cpus", "5"], "conflicts with --cpus"),
        (["-p", "/a", "--workdir", "/b"], "conflicts with --workdir"),
        (["-d", "A", "--on", "adb:B"], "conflicts with --on"),
        (["-d", ""], "takes one serial"),
        (["--model", "nowhere"], "is no file"),
        (["--shapes", "empty/blank.txt"], "holds no call"),
        (["--shapes", "typo.txt"], "line 2: .* Did you mean 'test_mmm'"),
        (["--shape", "mmm 1 2"], "M K N"),
        (["--shape", "mmm 1 2 -3"], "M K N"),
        (["--shape", "mmm 0 0 0"], "no size may be 0"),
        (
            ["--shape", "convolution 1 128 28 28 256 256 3 3 1 1 1 192 28 28"],
            "span 256 channels, the input has 128",
        ),
        (["--shape", "convolution 1 8 2 2 8 8 3 3 1 0 1 8 1 1"], "larger than the padded input"),
        (["--shape", "convolution 1 8 9 9 8 8 3 3 0 0 1 8 1 1"], "only the padding may be 0"),
        (["--shape", "fully_connected_ocl 24 1 1 25 96"], "the product of"),
    ],
)
def test_a_mistake_is_named(user, monkeypatch, words, message):
    monkeypatch.chdir(user.folder)
    standin.install(user.folder / "tests", "1.5")
    user.write("empty/blank.txt", "\n")
    user.write("typo.txt", "mmm 1 1 1\ntest_mm 1 1 1\n")
    for platform in ("arm", "x86"):
        user.write(f"both/{platform}/libjpeg.so.9", platform)
    with pytest.raises(BadInput, match=message):
        SUITE.plan(options(*(["-t", "tests", *words] if words else [])))


SIZE, SMALL = st.integers(11, 999), st.integers(1, 11)


@given(
    st.builds(
        Convolution, SIZE, SIZE, SIZE, SIZE, st.tuples(SMALL, SMALL), SMALL, st.integers(0, 5)
    )
)
def test_both_argument_lists_mean_the_same_convolution(shape):
    assert [Convolution.parse(numbers) for numbers in shape.argument_lists()] == [shape, shape]


def test_a_flag_wins_over_its_alias_in_the_lab_file():
    lab = Lab(suites={"bolt": {"device": "SERIAL", "cpu-mask": "40"}})
    chosen = options("--on=local", "--cpus=1", lab=lab)
    assert (chosen.on, chosen.cpus) == ("local", [1])


def test_a_wireless_serial_may_hold_a_space():
    serial = "adb-R5C-x1 (2)._adb-tls-connect._tcp"
    assert options("-d", serial).on == f"adb:{serial}"


def test_the_libraries_beside_an_installed_build_are_among_the_inputs(user):
    library = user.write("install/lib/libbolt.so", "")
    assert (
        str(library)
        in SUITE.plan(options("-t", f"{user.folder}/install/tests", "--dry-run")).inputs
    )
