from dataclasses import astuple

import pytest

from benchlab.errors import BadInput
from benchlab.suites.onednn.dataset import choose_dataset, flatten
from benchlab.suites.onednn.image import with_image
from benchlab.suites.onednn.options import OnednnOptions
from benchlab.targets.address import NamedTargets
from tests.support import ENTRY_POINTS


def choose(user, content, **values):
    return choose_dataset(OnednnOptions(dataset=str(user.write("dataset", content)), **values))


@pytest.mark.parametrize("via", ENTRY_POINTS)
def test_the_originals_command_line(user, via):
    user.write("dataset", "# A comment\n\nconv,shapes_basic\n")
    flags = (
        ["--benchdnn_path", "--inputs_path"]
        if via != "invoke"
        else ["--benchdnn-path", "--inputs-path"]
    )
    for b, i, d in (("-b", "-i", "-d"), (*flags, "--dataset")):
        out = user("bench.onednn", d, "dataset", b, "build", i, "in", "--dry-run", via=via).out
        batch = user.folder / "in/conv/shapes_basic"
        assert f"{user.folder}/build/benchdnn --conv --mode=R -v1 --batch={batch}" in out


def test_a_dataset_as_people_save_it(user):
    text = ' CONV , a  # first\r\n \r\n"pooling";"b"\r\nconv,a,\r\n,\r\n'
    dataset = choose(user, text.encode("utf-16"), benchdnn_path="/build")
    assert [astuple(line) for line in dataset.lines] == [
        ("conv", "conv", "a", "/build/inputs/conv/a"),
        ("pool", "pooling", "b", "/build/inputs/pool/b"),
    ]
    assert "line 3: 'pooling' is not a driver" in dataset.warnings[0]
    assert "line 4 repeats" in dataset.warnings[1]


@pytest.mark.parametrize(
    ("content", "values", "message"),
    [
        (
            "conv,a\nmatmull,b",
            {},
            "line 2: benchdnn has no driver 'matmull'. Did you mean 'matmul'",
        ),
        ("conv", {}, "line 1: expected `driver,batch_file`"),
        ("# nothing", {}, "has no line for any driver"),
        ("conv,a", {"driver": "ip"}, "has no line for ip"),
        ("conv,a", {"batch": "b"}, "--batch needs --driver"),
    ],
)
def test_a_bad_dataset(user, content, values, message):
    with pytest.raises(BadInput, match=message):
        choose(user, content, **values)


@pytest.mark.parametrize(
    "text",
    [
        "sep=;\nconv;a\n",
        "driver,batch_file\nconv,a\n",
        "Nightly shapes,,\nBatch file,Remark,Driver\na,slow,conv\n",
    ],
)
def test_a_dataset_from_a_spreadsheet(user, text):
    assert [(line.driver, line.batch) for line in choose(user, text).lines] == [("conv", "a")]


def test_a_batch_takes_along_what_it_includes(user):
    user.write("other/shapes", "2x2 --batch=more")
    user.write("other/more", "3x3".encode("utf-8-sig"))
    batch = user.write(
        "own/main", "--dt=s8 --batch=../other/shapes 4x4 # --batch=main\r\n--batch=upstreams\r\n"
    )
    assert flatten(batch).split() == ["--dt=s8", "2x2", "3x3", "4x4", "--batch=upstreams"]


def test_a_batch_that_never_ends_is_refused(user):
    with pytest.raises(BadInput, match="includes itself"):
        flatten(user.write("loop", "--batch=./loop"))
    for level in range(20):
        top = user.write(f"level{level + 1}", f"--batch=level{level} " * 2)
    with pytest.raises(BadInput, match="includes over 1,000 files"):
        flatten(top)


def test_without_a_benchdnn_the_target_ends_in_the_image():
    assert with_image(None, NamedTargets()) == "docker:onednn"
    assert with_image("docker:mine", NamedTargets()) == "docker:mine"
    assert (
        with_image("ssh:a,local,ssh:b+docker:mine", NamedTargets())
        == "ssh:a+docker:onednn,docker:onednn,ssh:b+docker:mine"
    )
    with pytest.raises(BadInput, match="Name a benchdnn with -b"):
        with_image("adb", NamedTargets())


def test_a_missing_benchdnn_is_bad_input(user):
    assert "There is no program" in user("bench.onednn", "-b", "nowhere", status=2).err
