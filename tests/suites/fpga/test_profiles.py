"""Profiles for which no real sample is known. All files here are SYNTHETIC."""

import csv
import io
import json
import os
import re
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchlab.errors import BadInput
from benchlab.suites.fpga.inspection import as_json, read_place
from benchlab.suites.fpga.metrics import MAX_POWER_POINTS, result_of
from benchlab.suites.fpga.xrt import ini
from benchlab.suites.fpga.xrt.power import read_power
from benchlab.suites.fpga.xrt.sheet import Sheet
from benchlab.suites.fpga.xrt.summary import read_summary
from benchlab.suites.fpga.xrt.trace import read_trace
from tests.standins.vitis import IDLE, USED, opencl_trace, power, stepping, summary, timeline_trace

SPAN = [(1000.5, 5000.5)]
WHOLE = {
    "summary.csv": summary(),
    "opencl_trace.csv": opencl_trace(SPAN),
    "power_profile_a.csv": power(f"{IDLE}-1", lambda ms: 20),
    "power_profile_b.csv": power(f"{USED}-0", stepping),
}


@pytest.fixture
def read(tmp_path_factory):
    def read(files):
        folder = tmp_path_factory.mktemp("profile")
        for name, content in files.items():
            if content is not None:
                (folder / name).write_bytes(
                    content.encode() if isinstance(content, str) else content
                )
        return as_json(read_place(folder))

    return read


def test_energy_is_the_used_cards_over_the_kernels_span(read):
    document = read(WHOLE)
    assert [(card["device"], card["used"]) for card in document["power"]] == [
        (f"{USED}-0", True),
        (f"{IDLE}-1", False),
    ]
    # A second each at 31 to 34 W, and 10 ms more of the next watt at each step.
    # The span starts 0.5 ms late.
    assert document["energy_j"] == pytest.approx(130 + 4 * 0.010 + 4 * 0.0005)
    assert document["energy_reliable"] is True


def test_pauses_between_enqueues_cost_nothing_and_overlaps_count_once(read):
    trace = opencl_trace([(100, 300), (200, 400), (3100, 3200)])
    document = read(WHOLE | {"summary.csv": summary(enqueues=3), "opencl_trace.csv": trace})
    assert document["energy_j"] == pytest.approx(0.3 * 30 + 0.1 * 33)


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"opencl_trace.csv": opencl_trace([(1100, 1140)])}, "once a second"),
        ({"power_profile_b.csv": power(USED, lambda ms: 30)}, "once a second"),
        ({"power_profile_b.csv": power(USED, lambda ms: 30 + ms / 100, range(0, 2500, 20))}, "gap"),
        ({"power_profile_a.csv": power(f"{USED}-2", stepping)}, "which of 2 cards"),
        ({"power_profile_b.csv": None}, f"only power file is of {IDLE}"),
        ({"summary.csv": summary(enqueues=2)}, "some enqueues are missing"),
    ],
)
def test_doubtful_energy_is_marked(read, change, reason):
    document = read(WHOLE | change)
    assert document["energy_j"] > 0
    assert document["energy_reliable"] is False
    assert reason in document["notes"][-1]


@pytest.mark.parametrize(
    "change",
    [
        {"opencl_trace.csv": None},
        {"opencl_trace.csv": ""},
        {"opencl_trace.csv": opencl_trace([(60_000, 64_000)])},
        {"summary.csv": summary("sw_emu")},
        {
            "power_profile_b.csv": f"Target device: {USED}\ntimestamp,a,b,c,d,e,f\n"
            "1000,0,0,0,0,0,0\n5000,0,0,0,0,0,0\n"
        },
    ],
)
def test_energy_that_was_not_measured_has_no_figure(read, change):
    document = read(WHOLE | change)
    assert (document["kernel_ms"], document["energy_j"]) == (4000, None)


def test_power_of_2019_keeps_its_first_sample(read):
    header = "timestamp,aux_curr,aux_vol,pex_curr,pex_vol,vccint_curr,vccint_vol"
    (card,) = read({"power_profile_u200-0.csv": f"{header}\n1,1000,12000,500,12000,9000,850\n"})[
        "power"
    ]
    assert (card["device"], card["samples"], card["mean_w"]) == ("u200-0", 1, 18)


def test_short_power_rows_are_never_misread(read):
    whole = power(USED, lambda ms: 30, [0, 20])
    (card,) = read(
        {
            "power_profile_x.csv": whole
            + "40,1470,\n60,1470,10000,1000,12000,1,1,1000,3300,40\n80,1,1,1,1"
        }
    )["power"]
    assert (card["samples"], card["mean_w"]) == (3, pytest.approx(30))


def test_hardware_emulation_has_suffixed_titles_and_cells_without_values(read):
    for text in (summary("hw_emu"), summary("hw_emu").replace("device times", "device time")):
        document = read({"summary.csv": text})
        assert (document["kernel_ms"], len(document["compute_units"]), document["transfer_ms"]) == (
            4000,
            2,
            None,
        )


def test_a_trace_alone_gives_the_kernels_time(read):
    document = read({"timeline_trace.csv": timeline_trace([(30, 34), (10, 12), (11, 15)])})
    assert document["kernels"] == [{"name": "fmindex", "enqueues": 3, "total_ms": 10}]


def test_of_two_summaries_the_last_written_counts(tmp_path):
    (tmp_path / "profile_summary.csv").write_text(summary(enqueues=2))
    (tmp_path / "summary.csv").write_text(summary(enqueues=3))
    os.utime(tmp_path / "summary.csv", (0, 0))
    assert read_place(tmp_path).kernels[0].enqueues == 2
    assert "summary.csv" in read_place(tmp_path).notes[0]
    assert read_place(tmp_path / "summary.csv").kernels[0].enqueues == 3


def resaved(text, delimiter=",", cell=str, **dialect):
    rows, out = [line.split(",") for line in text.splitlines()], io.StringIO()
    width = max(map(len, rows))
    csv.writer(out, delimiter=delimiter, **dialect).writerows(
        [*map(cell, r), *[""] * (width - len(r))] for r in rows
    )
    return out.getvalue()


SAVED = {
    "padded with CRLF": resaved,
    "BOM": lambda text: text.encode("utf-8-sig"),
    "UTF-16 with tabs": lambda text: resaved(text, "\t").encode("utf-16"),
    "quoted": lambda text: resaved(text, quoting=csv.QUOTE_ALL),
    "semicolons": lambda text: resaved(text, ";"),
    "decimal commas": lambda text: resaved(
        text, ";", lambda cell: re.sub(r"^(\d+)\.(\d+)$", r"\1,\2", cell)
    ),
    "one column": lambda text: "".join(f'"{line}"\n' for line in text.splitlines()),
    "no blank lines": lambda text: re.sub("\n+", "\n", text),
    "more blank lines": lambda text: text.replace("\n", "\r\r\n"),
    "spaces": lambda text: text.replace(",", " , "),
}


@pytest.mark.parametrize("save", SAVED.values(), ids=SAVED)
def test_a_file_that_went_through_a_spreadsheet_reads_the_same(read, save):
    for files in (
        WHOLE,
        {"profile_summary.csv": summary(), "timeline_trace.csv": timeline_trace(SPAN)},
    ):
        assert read({name: save(text) for name, text in files.items()}) == read(files)


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({}, "holds no profile"),
        ({"summary.csv": ""}, "is empty"),
        ({"summary.csv": b"PK\3\4\0\0"}, "save it as CSV"),
        (
            {"summary.csv": summary().replace("4000.0", '"4,000"')},
            "line 8: '4,000' is not a plain number",
        ),
        (
            {"summary.csv": resaved(summary(), ";").replace("4000.0", "4,5")},
            "'3900.0' is not a plain number",
        ),
        ({"summary.csv": summary().replace("4000.0", "1e999")}, "too large"),
        ({"summary.csv": summary().partition("000.0")[0]}, "cut short"),
        (
            {"summary.csv": summary().replace("Total Time (ms)", "Total")},
            r"no column 'total time \(ms\)'",
        ),
        ({"timeline_trace.csv": "a,b\n"}, "no trace"),
        (
            {"timeline_trace.csv": timeline_trace(SPAN).replace("END", "END.")},
            "not an event's name",
        ),
        ({"power_profile_x.csv": "timestamp,watts\n"}, "no column 12v"),
        ({"run0.json": "{}"}, "holds no measurement"),
        ({"run0.json": "[1]"}, "not a result file"),
        (
            {"run0.json": json.dumps({"Kernel Execution": [{"kernel": "k"}]})},
            "lacks the key 'enqueues'",
        ),
        ({"run0.json": '{"power": [{"timestamp": 1, "power": NaN}]}'}, "nan is no time"),
    ],
)
def test_a_bad_file_gets_a_message_that_names_the_cause(read, files, message):
    with pytest.raises(BadInput, match=message):
        read(files)


@given(st.data())
def test_damage_never_ends_in_another_error(data):
    readers = {
        read_summary: summary(),
        read_trace: data.draw(st.sampled_from([opencl_trace, timeline_trace]))(SPAN),
    }
    for reader, text in (readers | {read_power: power(USED, stepping, [0, 20, 40])}).items():
        start = data.draw(st.integers(0, len(text)))
        damaged = (
            text[:start]
            + data.draw(st.text(',;"\n:|-.e1', max_size=4))
            + text[start + data.draw(st.integers(0, 30)) :]
        )
        with suppress(BadInput):
            assert reader(Sheet("file", damaged.splitlines())) is not None


def test_the_power_curve_in_a_record_is_bounded(tmp_path):
    for name, text in (WHOLE | {"power_profile_b.csv": power(USED, stepping, range(6001))}).items():
        (tmp_path / name).write_text(text)
    curve = result_of(read_place(tmp_path), 1).details["power"]
    assert (len(curve["ms"]), curve["ms"][-1], curve["watts"][-1]) == (MAX_POWER_POINTS, 6000, 36)
    assert curve["kernel_ms"] == [[1000.5, 5000.5]]


@pytest.mark.parametrize(
    ("output", "name", "has", "lacks"),
    [
        ("/opt/xilinx/xrt/lib/libxrt_core.so.2.1.0", "sdaccel.ini", "profile", "opencl_trace"),
        ('"BUILD_VERSION" : "2.8.743",', "xrt.ini", "timeline_trace", "opencl_trace"),
        ("XRT Build Version: 2.11.634", "xrt.ini", "opencl_summary", "profile"),
        ("Version              : 2.13.0", "xrt.ini", "device_counters", "opencl_summary"),
    ],
)
def test_the_ini_has_the_keys_of_the_installed_release(output, name, has, lacks):
    file, text = ini.ini_for(ini.version_in(output))
    assert (file, f"\n{has}=true" in text, f"\n{lacks}=" in text) == (name, True, False)


def test_the_ini_for_an_unknown_release_works_in_all():
    assert {"profile=true", "opencl_summary=true", "opencl_trace=true"} < set(
        ini.ini_for(None)[1].split()
    )


def test_a_table_that_lost_its_header_is_not_dropped_in_silence(read):
    text = summary().replace("Kernel Execution\n", "Kernel Execution\nOther Table\na,b\n", 1)
    assert "'Other Table' stands where its header should" in read({"summary.csv": text})["notes"][0]


KERNELS = """Flow mode: System Run
Kernel Execution
Kernel,Number Of Enqueues,Total Time (ms)
blur,1,16
sum,1,4
"""


@pytest.mark.parametrize(
    "text",
    [
        KERNELS,
        KERNELS.replace("Execution\n", "Execution\nsecond attempt\n"),
        KERNELS.replace("blur", "the slow one\nblur"),
        KERNELS.replace("sum", "the fast one\nsum"),
        KERNELS.replace("sum", "Kernel,Number Of Enqueues,Total Time (ms)\nsum"),
        KERNELS.replace("Execution", "Execution,,,checked") + "Stalls,,,checked\na,b,c\nd,1,2\n",
        "".join("," + line + "\n" for line in KERNELS.splitlines()),
        KERNELS + "Total,2,20\n",
        KERNELS + "Unknown Table\nKernel,Stalls,Time\nblur,3,9\n",
    ],
)
def test_rows_added_by_hand_change_no_kernel(read, text):
    document = read({"summary.csv": text})
    assert [kernel["name"] for kernel in document["kernels"]] == ["blur", "sum"]
    assert document["kernel_ms"] == 20


@pytest.mark.parametrize(
    ("name", "trace_name", "trace"),
    [
        ("profile_summary.csv", "timeline_trace.csv", timeline_trace),
        ("summary.csv", "opencl_trace.csv", opencl_trace),
    ],
)
def test_overlapping_enqueues_give_their_busy_time(read, name, trace_name, trace):
    files = {trace_name: trace([(100, 110), (101, 120), (102, 130), (200, 205)])}
    assert read(files)["kernel_ms"] == 35
    assert read(files | {name: summary(enqueues=4)})["kernel_ms"] == 35


@pytest.mark.parametrize(
    ("spans", "note"),
    [
        ([(200, 210), (215, 225)], "has 2 of 5 enqueues.*too high if they overlap"),
        ([(200, 210), (201, 225)], "has 2 of 5 enqueues.*because they overlap"),
        ([(200, 210)] * 6, "has 6 enqueues, but the summary counts 5"),
    ],
)
def test_a_partial_trace_gives_no_busy_time(read, spans, note):
    files = {
        "profile_summary.csv": summary(enqueues=5),
        "timeline_trace.csv": timeline_trace(spans),
    }
    document = read(files)
    assert document["kernel_ms"] == 4000
    assert re.search(note, document["notes"][0])


@pytest.mark.parametrize(
    ("name", "trace", "row"),
    [("timeline_trace.csv", timeline_trace, "100,"), ("opencl_trace.csv", opencl_trace, "2,0,")],
)
def test_an_enqueue_that_lost_its_start_is_reported(read, name, trace, row):
    lines = trace([(100, 110), (120, 130)]).splitlines(keepends=True)
    document = read({name: "".join(line for line in lines if not line.startswith(row))})
    assert "for lack of a start or an end: 1 enqueue" in document["notes"][0]


def test_the_summarys_rounded_start_times_are_no_overlap(read):
    top = "Top Kernel Execution\nKernel,Start Time (ms),Duration (ms)\nblur,1e6,16\nsum,1e6,4\n"
    assert read({"summary.csv": KERNELS + top})["kernel_ms"] == 20
    assert read({"summary.csv": KERNELS + top.replace("1e6", "100")})["kernel_ms"] == 16
