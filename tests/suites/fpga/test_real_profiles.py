"""Real profiles of 2016.2 to 2025.2, read in place, against the values in their INDEX.md."""

import pytest

from benchlab.suites.fpga.inspection import as_json, read_place
from benchlab.suites.fpga.legacy import import_results
from tests.support import shared

U250, U280 = "xilinx_u250_gen3x16_xdma_shell_4_1-0", "xilinx_u280_gen3x16_xdma_base_1-0"

# By folder: (table, the row's name or type, field) or a top-level field, and its value.
VALUES = {
    "2016.2-hw-ku3": {
        ("kernels", len): 8,
        ("kernels", "conv2", "enqueues"): 1,
        ("kernels", "conv2", "total_ms"): 7.57582,
        ("compute_units", "conv1_1", "calls"): 32,
        ("compute_units", "conv1_1", "total_ms"): 0.957454,
        ("host_transfers", "WRITE", "transfers"): 9,
        ("host_transfers", "WRITE", "total_ms"): 0.523956,
        ("kernel_transfers", "READ", "average_kb"): 0.064,
    },
    "2018.3-swemu-f1": {
        ("flow",): "sw_emu",
        ("kernel_ms",): pytest.approx(20.0063 + 4.63969 - 19.9318),  # The two run side by side.
        ("kernels", "kernel0", "total_ms"): 4.63969,
        ("kernels", "kernel1", "total_ms"): 4.67475,
        ("compute_units", "kernel0_1", "calls"): 10,
        ("compute_units", "kernel0_1", "total_ms"): 2.76973,
        ("host_transfers", len): 0,
        ("kernel_transfers", len): 0,
        ("transfer_ms",): None,
    },
    "2019.1-hw-f1": {
        ("kernels", "topkernel", "enqueues"): 314,
        ("kernels", "topkernel", "total_ms"): 174298,
        ("compute_units", "topkernel_1", "total_ms"): 135679,
        ("host_transfers", len): 1,
        ("host_transfers", "WRITE", "transfers"): 938,
    },
    "2020.1-hw-f1": {
        ("kernels", "mmult", "total_ms"): 0.221002,
        ("compute_units", "mmult_1", "total_ms"): 0.037224,
        ("timeline",): {"enqueues": 1, "start_ms": 4681.365567, "end_ms": 4681.586569},
        ("kernel_transfers", "WRITE", "port"): "mmult_1/m_axi_aximm1",
        ("host_transfers", len): 2,
        ("api_calls", "clFinish", "calls"): 1,
    },
    "2020.1-swemu-vdot": {
        ("kernels", "vdot", "total_ms"): 0.284346,
        ("compute_units", "vdot_1", "total_ms"): 0.126078,
        ("timeline",): {"enqueues": 1, "start_ms": 18.104544, "end_ms": 18.38889},
    },
    "2020.2-header-only": {
        ("release",): "2020.2",
        ("flow",): None,
        ("kernels", len): 0,
        ("kernel_ms",): None,
    },
    "2020.2-hw-edge": {
        ("kernel_ms",): 22.2477,
        ("notes",): [],
        ("kernels", "hardware_encoding", "enqueues"): 16,
        ("kernels", "hardware_encoding", "total_ms"): 22.2477,
        ("host_transfers", "READ", "transfers"): 48,
        ("host_transfers", "READ", "total_ms"): 7.032670,
        ("timeline",): {"enqueues": 16, "start_ms": 45746.12469, "end_ms": 45819.68307},
    },
    "2021.1-hw-u280": {
        ("kernels", len): 0,
        ("timeline",): None,
        ("api_calls", len): 14,
        ("api_calls", "clCreateBuffer", "calls"): 3,
        ("api_calls", "clCreateBuffer", "total_ms"): 0.289087,
    },
    "2022.2-hw-two-cards": {
        ("kernels", len): 0,
        ("energy_j",): None,
        ("power", U280, "used"): True,
        ("power", U280, "samples"): 913,
        ("power", U280, "start_ms"): 446.519,
        ("power", U280, "end_ms"): 90036.5,
        ("power", U280, "first_w"): pytest.approx(23.525242),
        ("power", U280, "mean_w"): pytest.approx(22.1402, abs=5e-5),
        ("power", U250, "used"): False,
        ("power", U250, "first_w"): pytest.approx(29.237616),
        ("power", U250, "mean_w"): pytest.approx(29.1885, abs=5e-5),
    },
    "2022.2-hw-u280": {
        ("kernels", "top_function", "total_ms"): 2.21255,
        ("host_transfers", "WRITE", "transfers"): 5,
        ("host_transfers", "WRITE", "total_ms"): 71.9032,
        ("timeline",): {"enqueues": 1, "start_ms": 13961.309596, "end_ms": 13963.487205},
    },
    "2024.2-hwemu-u55c-native": {
        ("flow",): "hw_emu",
        ("kernels", len): 0,
        ("compute_units", len): 0,
        ("api_calls", "xrt::run::wait", "total_ms"): 606051,
        ("api_calls", "xrt::bo::sync", "calls"): 27,
        ("api_calls", "xrt::bo::sync", "total_ms"): 1547.81,
    },
    "2025.2-hw-kv260-native": {
        ("kernels", len): 0,
        ("kernel_ms",): 2614.21,
        ("compute_units", "canny_top_1", "calls"): 101,
        ("kernel_transfers", "WRITE", "transfers"): 51712,
        ("kernel_transfers", "WRITE", "average_kb"): 0.512,
        ("host_transfers", "READ", "total_ms"): 2.60205,
        ("api_calls", "xrt::run::wait", "total_ms"): 2879.32,
    },
    "thesis-u250-results": {
        ("kernels", "fmindex", "total_ms"): 39.7059,
        ("kernel_mean_w",): pytest.approx(36.087178),
        ("energy_j",): pytest.approx(1.4329, abs=5e-5),
        ("energy_reliable",): False,
    },
}


def look_up(document, table, row=None, field=None):
    if not field:
        return row(document[table]) if row else document[table]
    (found,) = (
        each
        for each in document[table]
        if row in (each.get("name"), each.get("type"), each.get("device"))
    )
    return found[field]


@pytest.mark.parametrize("name", VALUES)
def test_a_folder_gives_the_values_in_its_index(name):
    document = as_json(read_place(shared(f"data/xrt/{name}")))
    assert {place: look_up(document, *place) for place in VALUES[name]} == VALUES[name]


def test_no_folder_is_left_out():
    assert {path.name for path in shared("data/xrt").iterdir() if path.is_dir()} == set(VALUES)


def test_every_enqueue_of_a_trace_counts():
    enqueues = read_place(shared("data/xrt/2020.2-hw-edge")).enqueues
    assert sum(each.end_ms - each.start_ms for each in enqueues) == pytest.approx(22.2477, abs=1e-3)


def test_the_originals_results_become_the_cases_of_bench_fpga():
    (source,) = import_results(shared("data/xrt/thesis-u250-results/final_results"))
    (case,) = source.run.cases
    assert case.label == "proteins.10MB[length=8,kernel=final,device=fpga]"
    assert {name: metric.samples[0] for name, metric in case.metrics.items()} == pytest.approx(
        {
            "kernel_time": 0.0397059,
            "compute_unit_time": 0.0394193,
            "transfer_time": 0.247755578,
            "mean_power": 36.087178,
            "energy": 1.432875,
        }
    )


def test_the_task_prints_tables_or_json(user):
    folder = shared("data/xrt/2022.2-hw-two-cards")
    assert [U280, "yes", "913", "22.1402"] in [
        line.split() for line in user("fpga.profile", folder).out.splitlines()
    ]
    assert (
        user("fpga.profile", folder, "--format", "json", via="invoke").json()["power"][0]["device"]
        == U280
    )
