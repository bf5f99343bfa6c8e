"""The whole report: which parts each run gets, and the one file that holds them."""

import base64
import hashlib
from collections.abc import Callable, Sequence
from typing import Any

import jinja2
from markupsafe import Markup, escape

from benchlab import __version__
from benchlab.report.html import facts, tables
from benchlab.report.html.answer import answer, news
from benchlab.report.html.canvas import FILES, MALFORMED, Gallery, develop
from benchlab.report.html.entry import Absent, Entry, clipped, title
from benchlab.report.html.pictures import history, pivot, samples, suites, sweeps
from benchlab.results.record import Run
from benchlab.text import plural, printable

RUNS_IN_FULL = 6
"""More runs than these share the figures that these would get. A figure takes about 40 ms and 10 kB."""

SUITE_PICTURES = (
    pivot.side_by_side,
    pivot.precisions,
    suites.hot_spots,
    suites.power,
    suites.threads,
)


def render(entries: Sequence[Entry], absent: Sequence[Absent] = ()) -> str:
    """The report on some runs."""
    share = min(1, RUNS_IN_FULL / len(entries))
    own = {name: (FILES / f"report.{name}").read_text(encoding="utf-8") for name in ("css", "js")}
    chapters = [_chapter(entry, share) for entry in entries]
    digests = {
        name: base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()
        for name, text in own.items()
    }
    page = _environment().get_template("report.html")
    return page.render(
        answer=answer(entries, absent), chapters=chapters, absent=absent, own=own, digests=digests
    )


def _chapter(entry: Entry, share: float) -> dict[str, Any]:
    return {
        "entry": entry,
        "answer": answer([entry]),
        "news": list(filter(None, news(entry))),
        "byline": facts.byline(entry.run),
        "cautions": facts.cautions(entry),
        "ratios": develop(samples.ratios(entry), share),
        "others": tables.ratio_table(
            [finding for finding in entry.findings if not finding.gates], tables.MAX_MINOR_ROWS
        ),
        "unmatched": tables.unmatched_table(entry),
        "galleries": [develop(gallery, share) for gallery in _galleries(entry)],
        "cases": tables.case_table(entry.run),
        "machines": list(facts.machines(entry)),
        "set_up": facts.set_up(entry.run),
    }


def _galleries(entry: Entry) -> list[Gallery]:
    own, swept = [_attempt(plan, entry.run) for plan in SUITE_PICTURES], sweeps.sweeps(entry.run)
    if not entry.comparison and not any(gallery.pictures for gallery in (*own, swept)):
        own.append(samples.medians(entry.run))
    planned = (*own, samples.distributions(entry), swept, history.histories(entry))
    return [gallery for gallery in planned if gallery.pictures]


def _attempt(plan: Callable[[Run], Gallery], run: Run) -> Gallery:
    """Another suite may use the same keys in its details for something else. Then the picture is not its own."""
    try:
        return plan(run)
    except MALFORMED:
        return Gallery("", "", [])


def _case_name(text: str) -> Markup:
    """A name whose params are set apart, and may go to a new line at each comma."""
    name, bracket, params = printable(text).partition("[")
    if not bracket:
        return escape(name)
    return Markup("{}<wbr><small>[{}</small>").format(
        name, Markup(",<wbr>").join(params.split(","))
    )


def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(FILES),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: (
            printable(value) if type(value) is str else value
        ),  # Markup is a subclass.
    )
    environment.filters.update(
        plural=plural, clipped=clipped, case_title=title, case_name=_case_name
    )
    environment.globals.update(version=__version__)
    return environment
