"""The whole report: which parts each run gets, and the one file that holds them."""

import base64
import hashlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import jinja2

from benchlab import __version__
from benchlab.report.html import facts, tables
from benchlab.report.html.answer import answer, news
from benchlab.report.html.canvas import FILES, MALFORMED, Gallery, clipped, develop
from benchlab.report.html.entry import Absent, Entry, title
from benchlab.report.html.pictures import history, pivot, samples, suites, sweeps
from benchlab.results.record import Run
from benchlab.text import plural, printable

RUNS_IN_FULL = 6
"""More runs than these share the figures that these would get. A figure takes about 40 ms and 10 kB."""

SUITE_PICTURES: tuple[Callable[[Run], Gallery], ...] = (suites.hot_spots, suites.power, suites.threads)


@dataclass(frozen=True)
class Part:
    """A titled part of a run's page."""

    anchor: str
    gallery: Gallery
    table: tables.Table | None = None


def render(entries: Sequence[Entry], absent: Sequence[Absent] = ()) -> str:
    """The report on some runs."""
    share = min(1, RUNS_IN_FULL / len(entries))
    own = {name: (FILES / f"report.{name}").read_text(encoding="utf-8") for name in ("css", "js")}
    chapters = [_chapter(entry, share) for entry in entries]
    digests = {name: base64.b64encode(hashlib.sha256(text.encode()).digest()).decode() for name, text in own.items()}
    page = _environment().get_template("report.html")
    return page.render(answer=answer(entries, absent), chapters=chapters, absent=absent, own=own, digests=digests)


def _chapter(entry: Entry, share: float) -> dict[str, Any]:
    parts = [Part(part.anchor, develop(part.gallery, share), part.table) for part in _parts(entry)]
    return {
        "entry": entry,
        "answer": answer([entry]),
        "news": list(filter(None, news(entry))),
        "byline": facts.byline(entry.run),
        "cautions": facts.cautions(entry),
        "ratios": develop(samples.ratios(entry), share),
        "gating": tables.ratio_table([finding for finding in entry.findings if finding.gates]),
        "others": tables.ratio_table([finding for finding in entry.findings if not finding.gates]),
        "unmatched": tables.unmatched_table(entry),
        "parts": parts,
        "cases": tables.case_table(entry.run),
        "machines": list(facts.machines(entry)),
        "set_up": facts.set_up(entry.run),
    }


def _parts(entry: Entry) -> list[Part]:
    run = entry.run
    own, swept = list(_own_parts(run)), sweeps.sweeps(run)
    if not (own or swept.pictures or entry.comparison):
        own = [Part("medians", samples.medians(run))]
    general = {"distributions": samples.distributions(entry), "sweeps": swept, "history": history.histories(entry)}
    return [
        part for part in (*own, *map(Part, general, general.values())) if part.gallery.pictures or part.gallery.left_out
    ]


def _own_parts(run: Run) -> Iterator[Part]:
    if (gallery := pivot.side_by_side(run)).pictures:
        yield Part("side-by-side", gallery, pivot.pivot_table(run))
    for plan in SUITE_PICTURES:
        try:
            gallery = plan(run)
        except MALFORMED:
            gallery = Gallery(
                "Suite details", "This run's details are not as the built-in suites write them.", [], left_out=1
            )
        if gallery.pictures or gallery.left_out:
            yield Part(plan.__name__.replace("_", "-"), gallery)


def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(FILES),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: printable(value) if type(value) is str else value,  # Markup is a subclass.
    )
    environment.filters.update(plural=plural, clipped=clipped, case_title=title)
    environment.globals.update(version=__version__)
    return environment
