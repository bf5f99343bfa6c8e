"""wrk, the HTTP load generator. One launch is one benchmark, whose primary metric is throughput."""

import re
from collections import defaultdict
from collections.abc import Iterator

from benchlab.results.importing.reading import ImportedRun, SavedResults
from benchlab.results.importing.report import Report
from benchlab.results.importing.values import Malformed, last_digit
from benchlab.results.origins import ORIGIN
from benchlab.results.record import Better
from benchlab.results.sample import Measurement, Result
from benchlab.suites.harnesses.base import Harness
from benchlab.suites.harnesses.command import HarnessCommand
from benchlab.suites.harnesses.launcher import Launcher, text_of
from benchlab.targets.base import Outcome

_NAME = "requests"
"""The URL is no name for the benchmark, because each side may have a port of its own."""

_HEADING = re.compile(
    r"^Running \w+ test @ (?P<url>.+)\n +(?P<threads>\d+) threads and (?P<connections>\d+) conn",
    re.MULTILINE,
)
_TIME = r" +([\d.]+)(us|ms|s|m|h)\b"
_LATENCIES = {
    "latency_mean": rf"^ +Latency{_TIME}",
    "latency_p50": rf"^ +50%{_TIME}",
    "latency_p75": rf"^ +75%{_TIME}",
    "latency_p90": rf"^ +90%{_TIME}",
    "latency_p99": rf"^ +99%{_TIME}",
    "latency_max": rf"^ +Latency +\S+ +\S+{_TIME}",
}
_SECONDS = {"us": 1e-6, "ms": 1e-3, "s": 1, "m": 60, "h": 3600}
_TOTALS = re.compile(r"^ +(\d+) requests in \S+, ([\d.]+)([KMGTP]?)B read$", re.MULTILINE)
_BYTES = {prefix: 1024**power for power, prefix in enumerate(["", *"KMGTP"])}
_SCRIPT_ERROR = re.compile(r"^.+: (cannot open |.+:\d+: ).+", re.MULTILINE)


class Wrk(Harness):
    title = "wrk"
    saves = "its output"
    usual_output = r"^Requests/sec: +[\d.]+\nTransfer/sec: "

    def run(self, launcher: Launcher, command: HarnessCommand) -> Report:
        words = list(command.words)
        end = words.index("--") if "--" in words else len(words)  # The rest is for a Lua script.
        flags = ["--latency"]
        if not any(word.startswith(("-d", "--d")) for word in words[:end]):
            flags.append("--duration=2s")
        return launcher.measure(
            command.with_words([*words[:end], *flags, *words[end:]]), _read_launch
        )

    def read(self, saved: SavedResults) -> Iterator[ImportedRun]:
        """A file may hold many launches. Those with the same settings are one case's samples."""
        launches = defaultdict(list)
        for settings, result in _read_output(saved.text):
            result.details[ORIGIN] = settings
            launches[str(settings)].append(result)
        if launches:
            yield Report(list(launches.values())).as_run("wrk", saved.path)


def _read_launch(outcome: Outcome) -> Report:
    results = [result for _, result in _read_output(text_of(outcome.stdout))]
    report = Report([[result] for result in results])
    error = _SCRIPT_ERROR.search(text_of(outcome.stderr))
    if error:  # wrk then sends its default request, and exits 0.
        report.fault = f"wrk could not load its script: {error[0]}"
    if any(result.metrics and "latency_p99" not in result.metrics for result in results):
        raise Malformed("it lacks the percentiles that wrk prints for --latency")
    return report


def _read_output(text: str) -> Iterator[tuple[dict[str, str], Result]]:
    headings = list(_HEADING.finditer(text))
    ends = [heading.start() for heading in headings[1:]]
    for heading, end in zip(headings, [*ends, len(text)], strict=False):
        yield heading.groupdict(), _read_summary(text[heading.end() : end])


def _read_summary(text: str) -> Result:
    totals = _TOTALS.search(text)
    rate = re.search(r"^Requests/sec: +([\d.]+)$", text, re.MULTILINE)
    if not totals or not rate:
        return Result(name=_NAME, status="failed", message="Its output ends before its summary.")
    requests = int(totals[1])
    problem = _problem(text, requests)
    if problem:
        return Result(name=_NAME, status="failed", message=problem)
    metrics = {"throughput": _printed(rate[1], 1, "req/s", better="higher")}
    for name, pattern in _LATENCIES.items():
        latency = re.search(pattern, text, re.MULTILINE)
        if latency:
            metrics[name] = _printed(latency[1], _SECONDS[latency[2]], "s")
    # The transfer rate has no direction, because it rises with speed and also with waste.
    metrics["response_size"] = _printed(totals[2], _BYTES[totals[3]] / requests, "B")
    return Result(metrics, _NAME)


def _problem(text: str, requests: int) -> str | None:
    """Why the numbers are not those of a working server. wrk exits 0 in all these cases."""
    statuses = re.search(r"^ +Non-2xx or 3xx responses: (\d+)", text, re.MULTILINE)
    sockets = re.search(r"^ +Socket errors: (.+)", text, re.MULTILINE)
    if statuses:
        return f"{int(statuses[1]):,} of {requests:,} responses had a status of 400 or above."
    if sockets:
        return f"wrk met socket errors: {sockets[1]}."
    return None if requests else "No request was answered in the time of --duration."


def _printed(digits: str, scale: float, unit: str, better: Better = "lower") -> Measurement:
    return Measurement(float(digits) * scale, unit, better, last_digit(digits) * scale)
