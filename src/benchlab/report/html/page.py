"""Assemble the report: a chapter for each run, in one HTML file."""

import base64
import hashlib
from collections.abc import Sequence
from dataclasses import dataclass

import jinja2
from markupsafe import Markup, escape

from benchlab import __version__
from benchlab.report import tables
from benchlab.report.formatting import clipped
from benchlab.report.html import facts, flames, summary
from benchlab.report.html.content import MissingRun, ReportedRun
from benchlab.report.html.figures import TEMPLATES, Section, render_section
from benchlab.report.html.sections import charts, history, samples, sweeps
from benchlab.report.html.tables import PageTable, page_table
from benchlab.results.cases import case_title
from benchlab.text import plural, printable

MAX_RUNS_IN_FULL = 6
"""More runs share the figures that this many would get. One takes about 40 ms and 10 kB."""
MAX_NON_GATING_ROWS = 1000


@dataclass(frozen=True)
class Chapter:
    """All that the template shows of one run."""

    reported: ReportedRun
    headline: summary.Headline
    highlights: Sequence[Sequence[summary.Highlight]]
    byline: Sequence[str]
    cautions: Sequence[str]
    ratios: Section
    non_gating: PageTable
    unmatched: PageTable
    flame_graphs: Sequence[flames.FlameGraph]
    sections: Sequence[Section]
    cases: PageTable
    machines: Sequence[facts.FactList]
    set_up: Sequence[facts.FactList]


def render(runs: Sequence[ReportedRun], missing: Sequence[MissingRun] = ()) -> str:
    """Return the report on some runs."""
    share = min(1, MAX_RUNS_IN_FULL / len(runs))
    assets = {
        kind: (TEMPLATES / f"report.{kind}").read_text(encoding="utf-8") for kind in ("css", "js")
    }
    template = _environment().get_template("report.html")
    return template.render(
        headline=summary.headline(runs, missing),
        chapters=[_chapter(reported, share) for reported in runs],
        missing=missing,
        assets=assets,
        digests={kind: _digest(text) for kind, text in assets.items()},
    )


def _digest(text: str) -> str:
    """Return the hash by which the content security policy allows an inline style or script."""
    return base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()


def _chapter(reported: ReportedRun, share: float) -> Chapter:
    findings = reported.comparison.cases if reported.comparison else []
    non_gating = [finding for finding in findings if not finding.gates]
    unmatched = tables.unmatched_table(reported.unmatched)
    return Chapter(
        reported=reported,
        headline=summary.headline([reported]),
        highlights=summary.highlights(reported),
        byline=facts.byline(reported.run),
        cautions=facts.cautions(reported),
        ratios=render_section(samples.ratios(reported), share),
        non_gating=page_table(samples.ratio_table(non_gating), MAX_NON_GATING_ROWS),
        unmatched=page_table(unmatched.renamed("Case", "Change", "Message")),
        flame_graphs=[flames.flame_graph(case) for case in reported.explained],
        sections=[render_section(section, share) for section in _sections(reported)],
        cases=page_table(tables.cases_table(reported.run)),
        machines=facts.machines(reported),
        set_up=facts.set_up(reported.run),
    )


def _sections(reported: ReportedRun) -> list[Section]:
    run = reported.run
    groups = [charts.side_by_side(run), *reported.suite_charts]
    sweep = sweeps.sweeps(run)
    if not reported.comparison and not sweep.figures and not any(each.charts for each in groups):
        groups.append(charts.medians(run))
    sections = [charts.section_of(group) for group in groups if group.charts]
    sections += [samples.distributions(reported), sweep, history.histories(reported)]
    return [section for section in sections if section.figures]


def _case_name(text: str) -> Markup:
    """Return a name whose params are in small type, and may wrap at each comma."""
    name, bracket, params = printable(text).partition("[")
    if not bracket:
        return escape(name)
    wrapping = Markup(",<wbr>").join(params.split(","))
    return Markup("{}<wbr><small>[{}</small>").format(name, wrapping)


def _printable_value(value: object) -> object:
    # Markup is a subclass of str, and must stay as it is.
    return printable(value) if type(value) is str else value


def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(TEMPLATES),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=_printable_value,
    )
    environment.filters.update(
        plural=plural, clipped=clipped, case_title=case_title, case_name=_case_name
    )
    environment.globals.update(version=__version__)
    return environment
