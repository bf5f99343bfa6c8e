"""From a journal's events to the record. Finished, interrupted and resumed runs are all built this way."""

from collections.abc import Iterable
from typing import Any

from benchlab.results.clusters import cluster_warnings
from benchlab.results.journal import Event
from benchlab.results.record import FAILURES, Case, Member, Metric, Run, from_json, identity
from benchlab.text import plural

_FAILURE_FIELDS = ("status", "message", "stage", "tail", "reproduce")


def replay(events: Iterable[Event]) -> Run:
    """The run that these events describe."""
    stream = iter(events)
    state = _Replay(next(stream))
    for event in stream:
        if handle := getattr(state, f"on_{event['event']}", None):
            handle(event)
    return state.result()


class _Replay:
    def __init__(self, start: Event) -> None:
        self.run = from_json(start["run"])
        self.pooled: bool = start["pooled"]
        self.position = {launch: index for index, launch in enumerate(start["launches"])}
        self.cases: dict[tuple[Any, ...], Case] = {}
        self.rounds: dict[str, dict[str, Any]] = {}
        self.end: Event | None = None

    def on_member(self, event: Event) -> None:
        others = [member for member in self.run.members if member.name != event["name"]]
        self.run.members = [*others, Member(event["name"], event["facts"], event["inputs"])]

    def on_details(self, event: Event) -> None:
        self.run.details.update(event["details"])

    def on_warning(self, event: Event) -> None:
        if event["text"] not in self.run.warnings:
            self.run.warnings.append(event["text"])

    def on_retry(self, event: Event) -> None:
        self.run.retries.append({key: event[key] for key in ("member", "time", "cause")})

    def on_abandon(self, event: Event) -> None:
        launches, member = set(event["launches"]), event["member"] if self.pooled else None
        for key, case in list(self.cases.items()):
            if case.launch in launches and case.member == member:
                self.run.superseded.append(self.cases.pop(key))

    def on_resume(self, event: Event) -> None:
        self.end = None

    def on_end(self, event: Event) -> None:
        self.end = event

    def on_sample(self, event: Event) -> None:
        self._note_order(event)
        for result in event["results"]:
            case = self._case(result, event)
            case.commands = case.commands or event.get("commands", [])
            case.logs += [log for log in event.get("logs", ()) if log not in case.logs[-8:]]
            self._add(case, result, event)

    def _case(self, result: dict[str, Any], event: Event) -> Case:
        name, params, side = result["name"], result["params"], event["side"]
        member = event["member"] if self.pooled else None
        key = (*identity(name, params), side, member)
        if key not in self.cases:
            self.cases[key] = Case(name, params, side=side, member=member, launch=event["launch"])
        return self.cases[key]

    def _add(self, case: Case, result: dict[str, Any], event: Event) -> None:
        case.details.update(result.get("details", ()))
        case.primary = case.primary or next(iter(result.get("metrics", ())), None)
        if "status" in result and case.status not in FAILURES:
            for name in _FAILURE_FIELDS:
                setattr(case, name, result.get(name))
        for key in ("metrics", "prepared"):
            when: Event = event if key == "metrics" else {"phase": "prepare", "round": 0}
            for name, (value, unit, better, *step) in result.get(key, {}).items():
                if name not in case.metrics:
                    case.metrics[name] = Metric(unit, better)
                if step and step[0]:
                    case.metrics[name].resolution = max(step[0], case.metrics[name].resolution or 0)
                case.metrics[name].add(value, when["phase"], when["round"])

    def _note_order(self, event: Event) -> None:
        current = self.rounds.get(event["member"])
        if not current or (current["phase"], current["round"]) != (event["phase"], event["round"]):
            member = {"member": event["member"]} if self.pooled else {}
            current = {"phase": event["phase"], "round": event["round"], **member, "launches": []}
            self.rounds[event["member"]] = current
            self.run.order.append(current)
        current["launches"].append(
            event["launch"] + (f" ({event['side']})" if event["side"] else "")
        )

    def result(self) -> Run:
        run, end = self.run, self.end or {}
        run.cases = list(self.cases.values())
        for case in run.cases:
            if case.status == "passed" and not any(
                "measure" in m.phases for m in case.metrics.values()
            ):
                case.status, case.message = (
                    "error" if end.get("fault") else "skipped",
                    "Not measured yet.",
                )
        run.cases += [
            Case(**case, status="error", message=end["fault"]) for case in end.get("unreached", ())
        ]
        run.cases.sort(
            key=lambda case: (self.position.get(case.launch, 0), case.member or "", case.side or "")
        )
        if end.get("complete"):
            run.finished, run.message = end["time"], _complaint(run.cases)
            run.status = "failed" if run.message else "passed"
            run.warnings += cluster_warnings(run.cases)
        else:
            run.message = end.get("fault") or "The run has not finished."
        return run


def _complaint(cases: list[Case]) -> str | None:
    if failed := sum(case.status in FAILURES for case in cases):
        return f"{failed:,} of {plural(len(cases), 'case')} failed."
    return None if any(case.status == "passed" for case in cases) else "Nothing was measured."
