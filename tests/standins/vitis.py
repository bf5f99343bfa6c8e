"""A stand-in for a Vitis project: the card's host program under XRT, and its pattern generator.

`install` lays out copies of this file, each of which acts by its own name. Every time and reading
that it writes is SYNTHETIC. What it keeps of the real ones:

- XRT writes a report only for its release's ini keys, with that release's file names and columns;
- emulation needs emconfig.json, and hw_emu has suffixed titles and N/A cells;
- each installed card has a power file, which numbers the cards differently from the summary;
- the generator seeds itself from the clock's second, and never ends if no pattern is rare enough.

The host program really searches the .fm file. STANDIN_LOG names a file for a line of JSON about
each launch. STANDIN_FAULT is one of: crash, silent, no-kernel, emulated, or silent-later (from the
second launch on).
"""

import configparser
import json
import os
import random
import struct
import sys
import time
from pathlib import Path

USED, IDLE = "synthetic_u250", "synthetic_idle_u280"
START_MS, KERNEL_MS, UNIT_MS, READ_MS, WRITE_MS = 1000.0, 4000.0, 3900.0, 20.0, 30.0
FLOWS = {"hw": "System Run", "hw_emu": "Hardware Emulation", "sw_emu": "Software Emulation"}
RELEASES = {  # XRT's version: the summary and its key, the trace and its key.
    "2.8.743": ("profile_summary.csv", "profile", "timeline_trace.csv", "timeline_trace"),
    "2.11.634": ("opencl_summary.csv", "opencl_summary", "opencl_trace.csv", "opencl_trace"),
    "2.14.354": ("summary.csv", "opencl_trace", "opencl_trace.csv", "opencl_trace"),
}


def install(root, version="2.8.743"):
    """Make the project and an XRT beside it, and return the original script's folder."""
    program = f"#!{sys.executable} -S\n{Path(__file__).read_text()}"
    files = {"generate_test_data": program, "fpga/benchmark": program}
    files["xrt/version.json"] = json.dumps({"BUILD_VERSION": version})
    for target in FLOWS:
        files[f"fpga/{target}/final.xclbin"] = files[f"fpga/{target}/unopt.xclbin"] = target
    files |= {"fpga/sw_emu/emconfig.json": "{}", "fpga/hw_emu/emconfig.json": "{}"}
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(content)
        (root / name).chmod(0o755 if content is program else 0o644)
    return root / "fpga"


def summary(flow="hw", enqueues=1, device=f"{USED}-1"):
    estimated = " (includes estimated device times)" * (flow == "hw_emu")
    transfers = [
        f"context0:1,{way},1,N/A,N/A,64,N/A,N/A,"
        if flow == "hw_emu"
        else f"context0:1,{way},1,3.2,1.5,64,{ms},{ms},"
        for way, ms in (("READ", READ_MS), ("WRITE", WRITE_MS))
        if flow != "sw_emu"
    ]
    kernel = [f"fmindex,{enqueues},{KERNEL_MS},1,1,1,"] * bool(enqueues)
    units = [
        f"{device},fmindex_{n},fmindex,1:1:1,1:1:1,1,No,1,1.0x,{UNIT_MS - n},1,1,1,300,"
        for n in (0, 1)
    ]
    lines = [
        *("Profile Summary", "Profiled application: synthetic", f"Target devices: {device}"),
        *(f"Flow mode: {FLOWS[flow]}", "", f"Kernel Execution{estimated}"),
        "Kernel,Number Of Enqueues,Total Time (ms),"
        "Minimum Time (ms),Average Time (ms),Maximum Time (ms),",
        *(*kernel, "", f"Compute Unit Utilization{estimated}"),
        "Device,Compute Unit,Kernel,Global Work Size,Local Work Size,Number Of Calls,"
        "Dataflow Execution,Max Overlapping Executions,Dataflow Acceleration,Total Time (ms),"
        "Minimum Time (ms),Average Time (ms),Maximum Time (ms),Clock Frequency (MHz),",
        *(*(units if enqueues else ()), "", "Data Transfer: Host to Global Memory"),
        "Context:Number of Devices,Transfer Type,Number Of Buffer Transfers,Transfer Rate (MB/s),"
        "Average Bandwidth Utilization (%),Average Buffer Size (KB),"
        "Total Time (ms),Average Time (ms),",
        *transfers,
    ]
    return "\n".join(lines) + "\n\n"


def timeline_trace(spans, device=f"{USED}-1"):
    name = f"KERNEL|{device}|synthetic|fmindex|1:1:1|all"
    rows = [
        f"{ms},{name},{event},0X1,1,,,"
        for span in spans
        for ms, event in zip(span, ("START", "END"), strict=True)
    ]
    return "\n".join(
        ["Timeline Trace", "", "Time_msec,Name,Event,Address_Port,Size,", *rows, "Footer,begin", ""]
    )


def opencl_trace(spans):
    rows = []
    for n, (start, end) in enumerate(spans, 1):
        rows += [
            f"{2 * n},0,{start},6,KERNEL_ENQUEUE,7,8,1,0",
            f"{2 * n + 1},{2 * n},{end},6,KERNEL_ENQUEUE,7,8,0,0",
        ]
    return "\n".join(
        ["HEADER", "", "MAPPING", "7,fmindex", "8,1:1:1", "", "EVENTS", *rows, "DEPENDENCIES", ""]
    )


def power(device, watts_at, times=range(0, 6001, 20)):
    """Of the watts, 3.3 come through the 3.3 V rail. vccint's 8.5 are a part of the others."""
    rails = ",".join(
        f"{rail}_curr,{rail}_vol" for rail in ("12v_aux", "12v_pex", "vccint", "3v3_pex")
    )
    rows = [
        f"{ms},{round((watts_at(ms) - 15.3) * 100)},10000,1000,12000,10000,850,1000,3300,40,"
        for ms in times
    ]
    return "\n".join([f"Target device: {device}", f"timestamp,{rails},fpga_temp", *rows, ""])


def stepping(ms):
    """A sensor that has a new value each second."""
    return 30 + ms // 1000


def count_in_index(path, pattern):
    with open(path, "rb") as file:

        def numbers(layout, at):
            file.seek(at)
            return struct.unpack(f"<{layout}", file.read(struct.calcsize(f"<{layout}")))

        (rows,) = numbers("Q", 0)
        (symbols,) = numbers("Q", 8 + rows)
        alphabet, low, high = file.read(symbols), 0, rows
        for code in map(alphabet.index, reversed(pattern)):
            (start,) = numbers("I", 16 + rows + symbols + 8 * code)
            ranks = 16 + rows + 9 * symbols + 4 * code
            low, high = (
                start + (row and numbers("I", ranks + 4 * symbols * (row - 1))[0])
                for row in (low, high)
            )
    return high - low


def generate(text, index, out, count, length, most):
    text, length, patterns = Path(text).read_bytes(), int(length), []
    random.seed(int(time.time()))
    while len(patterns) < int(count):
        pattern = text[(start := random.randrange(len(text) - length)) : start + length]
        if b"\n" not in pattern and count_in_index(index, pattern) <= int(most):
            patterns.append(pattern)
    largest = max(count_in_index(index, pattern) for pattern in patterns)
    Path(out).write_bytes(
        b"\n".join([b"%d\n%d\n%d" % (largest, len(patterns), length), *patterns, b""])
    )


def host(index, xclbin, test_file, ndrange, localsize):
    flow, log = (
        os.environ.get("XCL_EMULATION_MODE", "hw"),
        Path(os.environ.get("STANDIN_LOG", os.devnull)),
    )
    fault = os.environ.get("STANDIN_FAULT")
    fault = "silent" if fault == "silent-later" and log.exists() else fault
    largest, _, _, *patterns = Path(test_file).read_bytes().splitlines()
    if Path(xclbin).read_text() != flow:
        sys.exit(f"[XRT] ERROR: the xclbin is not built for {flow}")
    if (
        flow != "hw"
        and not Path(
            os.environ.get("EMCONFIG_PATH", Path(sys.argv[0]).parent), "emconfig.json"
        ).exists()
    ):
        sys.exit("[XRT] ERROR: no emconfig.json")
    if max(count_in_index(index, pattern) for pattern in patterns) != int(largest):
        sys.exit("The test file and the index disagree.")
    with log.open("a") as file:
        facts = {
            "index": index,
            "xclbin": xclbin,
            "sizes": [ndrange, localsize],
            "folder": sorted(os.listdir()),
        }
        print(
            json.dumps(facts | {"patterns": [pattern.decode() for pattern in patterns]}), file=file
        )
    if fault != "silent":
        write_reports("sw_emu" if fault == "emulated" else flow, enqueues=int(fault != "no-kernel"))
    sys.exit("Segmentation fault" if fault == "crash" else 0)


def write_reports(flow, enqueues):
    ini = configparser.ConfigParser()
    ini.read(
        next(
            (at for at in (Path(sys.argv[0]).with_name("xrt.ini"), Path("xrt.ini")) if at.exists()),
            [],
        )
    )
    version = json.loads(Path(os.environ["XILINX_XRT"], "version.json").read_text())[
        "BUILD_VERSION"
    ]
    summary_name, summary_key, trace_name, trace_key = RELEASES[version]
    trace = timeline_trace if trace_name.startswith("timeline") else opencl_trace
    reports = [
        (summary_key, summary_name, summary(flow, enqueues)),
        (trace_key, trace_name, trace([(START_MS, START_MS + KERNEL_MS)] * enqueues)),
    ]
    for card, watts_at in ((IDLE, lambda ms: 20), (USED, stepping)) if flow == "hw" else ():
        reports.append(
            ("power_profile", f"power_profile_{card}-0.csv", power(f"{card}-0", watts_at))
        )
    for key, name, content in reports:
        if ini.getboolean("Debug", key, fallback=False):
            Path(name).write_text(content)


if __name__ == "__main__":
    (generate if Path(sys.argv[0]).name == "generate_test_data" else host)(*sys.argv[1:])
