import json
import shutil
from pathlib import Path

import pytest

from benchlab.errors import BadInput
from benchlab.results import store
from benchlab.results.record import Case, Metric, Run, to_json
from tests.support import suite_file

MINIMAL = """{"format": 1, "suite": "compress", "status": "passed", "cases": [{"name": "level-1",
"params": {"level": 1}, "status": "passed",
"metrics": {"wall_time": {"unit": "s", "better": "lower", "samples": [0.012, 0.011]}}}]}"""


def test_a_record_with_only_the_promised_keys_is_shown(user):
    user.write("results/old/run.json", "\ufeff" + MINIMAL.replace("\n", "\r\n"))
    assert "11.5 ms" in user("results.show", "old").out
    assert user("results.list", "--format", "json").json()[0]["id"] == "old"


@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [
        (
            "0.011",
            "NaN",
            "$.cases[0].metrics.wall_time.samples[1]: NaN and infinity are not allowed",
        ),
        ("0.011", "1e999", "$.cases[0].metrics.wall_time.samples[1]: NaN and infinity"),
        (
            "0.011",
            '"fast"',
            "$.cases[0].metrics.wall_time.samples[1]: 'fast' is not of type 'number'",
        ),
        (
            '"lower"',
            '"lowre"',
            "$.cases[0].metrics.wall_time.better: 'lowre' is not valid. Did you mean 'lower'",
        ),
        ('"format": 1', '"format": 2', "has format 2, newer than format 1"),
        (
            '1}, "status": "passed"',
            '1}, "status": "failed"',
            "$.cases[0]: 'message' is a required property",
        ),
        (
            '"samples"',
            '"rounds": [0], "samples"',
            "wall_time.rounds: there must be one entry for each sample",
        ),
        ("}]}", "}", "is not valid JSON"),
        ('"compress"', "[" * 100_000, "nested too deeply"),
    ],
    ids=range(9),
)
def test_a_fault_is_named_with_its_path(tmp_path, old, new, complaint):
    (tmp_path / "run.json").write_text(MINIMAL.replace(old, new))
    with pytest.raises(BadInput) as refusal:
        store.load(tmp_path)
    assert complaint in str(refusal.value)


def test_validate_exits_2_and_list_goes_on_past_a_broken_run(user):
    user.write("results/bad/run.json", "{}")
    user.write("results/good/run.json", MINIMAL)
    assert "is a required property" in user("results.validate", "bad", status=2).err
    assert {row["status"] for row in user("results.list", "--format=json").json()} == {
        "unreadable",
        "passed",
    }


def test_a_refused_write_leaves_the_old_record(tmp_path):
    run = Run("s", "passed", cases=[Case("a", metrics={"t": Metric("s", "lower", [0.0])})])
    store.save(run, tmp_path)
    run.cases[0].metrics["t"].samples[0] = float("nan")
    with pytest.raises(BadInput):
        store.save(run, tmp_path)
    assert store.load(tmp_path).cases[0].metrics["t"].samples == [0.0]
    assert [path.name for path in tmp_path.iterdir()] == ["run.json"]


def test_runs_are_found_by_folder_id_prefix_or_latest(tmp_path):
    for name, started in (("b-old", "2026-01-01"), ("a-new", "2026-02-01")):
        (tmp_path / name).mkdir()
        store.save(Run("s", id=f"id-{name}", started=started), tmp_path / name)
    names = ["latest", str(tmp_path / "a-new" / "run.json"), "a-", "id-a-new"]
    assert {store.find(name, tmp_path) for name in names} == {tmp_path / "a-new"}
    with pytest.raises(BadInput, match="fits 2 runs"):
        store.find("id-", tmp_path)


def test_all_that_a_run_writes_is_described_by_the_schema(user):
    user(
        "bench.run", suite_file(user, a="echo 1", b="false"), "--repeats=1", "--label=k=v", status=1
    )
    record, schema = user.record(), store.schema.load("run")
    assert record.keys() <= schema["properties"].keys()
    assert {key for case in record["cases"] for key in case} <= schema["$defs"]["case"][
        "properties"
    ].keys()


def test_a_run_stored_in_format_1_opens_whole(tmp_path):
    folder = shutil.copytree(Path(__file__).with_name("format-1"), tmp_path / "run")
    stored = json.loads((folder / "run.json").read_text())
    assert to_json(store.load(folder)) == stored
    (folder / "run.json").write_text(json.dumps(stored | {"status": "unfinished", "cases": []}))
    assert to_json(store.load(folder)) == stored
