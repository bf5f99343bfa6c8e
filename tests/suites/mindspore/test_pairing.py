import json

from hypothesis import given
from hypothesis import strategies as st

from benchlab.suites.mindspore import description, pairing
from benchlab.suites.mindspore.logs import ThreadLogs
from benchlab.suites.mindspore.records import Thread, thread_of
from tests.suites.mindspore.lines import PAIR, marker, trace


def pair_up(lines):
    return pairing.pair_up(enumerate(lines, 1))


def faults(*lines):
    return description.faults(pair_up(lines), "x.log")


def test_equal_totals_do_not_pass():
    assert faults(marker("end"), marker("begin")) == [
        "primitive::execute began and never ended: process 7, thread 7f01, line 2 of x.log.",
        "primitive::execute ended without a begin: process 7, thread 7f01, line 1 of x.log.",
    ]
    for other in ({"label": "constructor of dnnl::matmul"}, {"pid": 8}, {"tid": "7f02"}):
        assert len(faults(marker("begin"), marker("end", **other))) == 2


def test_the_open_call_is_named_and_not_the_latest_begin():
    (fault,) = faults(marker("begin", "stuck"), *PAIR)
    assert fault.startswith("stuck began")
    assert "line 1 " in fault


def test_markers_are_found_within_other_output():
    spaced = marker("end").replace("(7,", "(7, ")
    calls = pair_up([f"test_x.py {marker('begin')}  ", f" 10%|#\r{spaced}\r 20%|##"])
    assert (calls.pairs, calls.open, calls.unread) == (1, [], [])


def test_damaged_lines_are_counted():
    calls = pair_up(
        [*PAIR, marker("begin")[40:], marker("end").replace("-01-", "-13-"), trace("1x1", 1)[:60]]
    )
    assert description.warnings(calls, "x.log") == [
        "3 damaged lines of x.log could not be read: 3, 4, 5"
    ]


def test_a_call_over_midnight_has_its_duration():
    begin = marker("begin", ms=59_900).replace("10:00", "23:59")
    end = marker("end", ms=100).replace("01-31-10", "02-01-00")
    assert pair_up([begin, end]).total_ms == 200


def test_overlapping_calls_each_get_their_own_trace_line():
    lines = [
        marker("begin"),
        marker("begin", tid="7f02", ms=90),
        trace("slow", 99),
        trace("quick", 9),
    ]
    calls = pair_up(
        [trace("earlier", 100), *lines, marker("end", tid="7f02", ms=100), marker("end", ms=100)]
    )
    assert {call.shapes: tally.total_ms for call, tally in calls.operators.items()} == {
        "slow": 100,
        "quick": 10,
    }


def test_details_stay_small_and_keep_the_stuck_thread():
    lines = [
        marker(edge, tid=f"{n % 40:x}", ms=n * (edge == "end"))
        for n in range(6000)
        for edge in ("begin", "end")
    ]
    details = description.details(
        pair_up([*lines, *(marker("begin", tid="abc") for _ in range(500))])
    )
    assert (details["pairs"], details["thread_count"], details["threads"][0]["tid"]) == (
        6000,
        41,
        "abc",
    )
    assert max(call["ms"] for call in details["threads"][1]["calls"]) == 5999
    assert len(json.dumps(details)) < 150_000


def test_both_kinds_of_record_name_the_same_thread():
    python = "[WARNING] ME(9:139694747057024,MainProcess):2026-12-25-10:29:48.470.00 [a.py:1] hello"
    assert (
        thread_of(python)
        == thread_of("[INFO] PRE_ACT(9,7f0d37c67b80,python):")
        == Thread(9, "7f0d37c67b80")
    )


def test_thread_logs_keep_continuation_lines_and_part_forked_processes(tmp_path):
    lines = ["before", marker("begin"), "[1 2 3]", marker("begin", pid=8), marker("end")]
    assert list(ThreadLogs(tmp_path).tee(enumerate(lines))) == list(enumerate(lines))
    assert {path.name: path.read_text().splitlines() for path in tmp_path.iterdir()} == {
        "onednn_dfx-7f01.log": [lines[1], lines[2], lines[4]],
        "onednn_dfx-7f01-8.log": [lines[3]],
    }


@given(
    st.lists(
        st.tuples(
            st.sampled_from(["begin", "end"]), st.sampled_from(["a", "a b"]), st.integers(1, 2)
        )
    )
)
def test_every_marker_is_accounted_for(events):
    calls = pair_up(marker(edge, label, pid=pid) for edge, label, pid in events)
    begins = sum(edge == "begin" for edge, _, _ in events)
    assert (calls.pairs + len(calls.open), calls.pairs + len(calls.unmatched)) == (
        begins,
        len(events) - begins,
    )


@given(
    st.sampled_from([marker("begin"), trace("1x1", 1)]),
    st.integers(0, 150),
    st.integers(0, 5),
    st.text(),
)
def test_no_damage_to_a_line_loses_the_other_calls(line, place, width, noise):
    calls = pair_up([*PAIR, line[:place] + noise + line[place + width :]])
    assert json.loads(json.dumps(description.details(calls), allow_nan=False))["pairs"] == 1


def test_a_damaged_begin_with_no_end_does_not_pass():
    begin = marker("begin")
    for damaged in (
        begin[20:],
        *(begin[:cut] for cut in range(begin.index("begin") + 3, begin.index("primitive") + 1)),
    ):
        assert "damaged line 3" in faults(*PAIR, damaged)[0], damaged
    assert not faults(*PAIR, begin[20:], marker("end")[20:])
