"""Assemble the report: a chapter for each run, in one HTML file."""

from collections.abc import Sequence

from benchlab.report import tables
from benchlab.report.findings import unmatched_table
from benchlab.report.html import facts, flames, summary
from benchlab.report.html.assets import assets, environment
from benchlab.report.html.content import MissingRun, ReportedRun
from benchlab.report.html.figures import Section, render_section
from benchlab.report.html.sections import charts, curves, history, samples
from benchlab.report.html.tables import page_table

MAX_RUNS_IN_FULL = 6
"""More runs share the figures that this many would get."""


class Chapter:
    """All that the template shows of one run. `share` is its share of the usual figures."""

    def __init__(self, reported: ReportedRun, title: str, share: float) -> None:
        findings = reported.comparison.cases if reported.comparison else []
        non_gating = [finding for finding in findings if not finding.gates]
        unmatched = unmatched_table(reported.unmatched, reported.names)
        self.reported = reported
        self.title = title
        self.headline = summary.headline([reported])
        self.highlights = summary.highlights(reported)
        self.byline = facts.byline(reported.run)
        self.cautions = facts.cautions(reported)
        self.ratios = render_section(samples.ratios(reported), share)
        self.non_gating = page_table(samples.ratio_table(non_gating, reported.names))
        self.unmatched = page_table(unmatched.renamed("Case", "Change", "Message"))
        self.flame_graphs = [flames.FlameGraph(case) for case in reported.explained]
        self.sections = [render_section(section, share) for section in _sections(reported)]
        self.cases = page_table(tables.cases_table(reported.run))
        self.machines = facts.machines(reported)
        self.set_up = facts.set_up(reported.run)


def render(runs: Sequence[ReportedRun], missing: Sequence[MissingRun] = ()) -> str:
    """Return the report on some runs."""
    share = min(1, MAX_RUNS_IN_FULL / len(runs))
    template = environment().get_template("report.html")
    titles = facts.titles([reported.run for reported in runs])
    chapters = [Chapter(*pair, share) for pair in zip(runs, titles, strict=True)]
    return template.render(
        headline=summary.headline(runs, missing),
        chapters=chapters,
        missing=missing,
        assets=assets(),
        has_figures=any(each.ratios.figures or each.sections for each in chapters),
    )


def _sections(reported: ReportedRun) -> list[Section]:
    run = reported.run
    groups = [charts.side_by_side(run), *reported.suite_charts]
    by_param = curves.curves(run)
    if not reported.comparison and not by_param.figures and not any(each.charts for each in groups):
        groups.append(charts.medians(run))
    sections = [charts.section_of(group) for group in groups if group.charts]
    sections += [samples.distributions(reported), by_param, history.histories(reported)]
    return [section for section in sections if section.figures]
