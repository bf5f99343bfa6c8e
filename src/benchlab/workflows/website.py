"""`results.site`: writes the pages of the cases whose runs have changed, and the overview."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from benchlab import __version__
from benchlab.errors import BadInput
from benchlab.report.html import website as pages
from benchlab.report.html.assets import TEMPLATES, assets, generator_of
from benchlab.results import store
from benchlab.results.alerts import Status
from benchlab.results.history import Series
from benchlab.workflows import history
from benchlab.workflows.catalog import Catalog

MANIFEST = "site.json"
SIGNATURE = "/* Written by benchlab, which replaces this file as long as it has this line. */\n"
"""The first line of the style sheet and the scripts."""
RELEASE_WITHOUT_SIGNATURES = "0.1.0"


@dataclass(frozen=True)
class BuiltWebsite:
    cases: int
    written: int


def build(catalog: Catalog, query: history.HistoryQuery, out: Path) -> BuiltWebsite:
    for place in _foreign_files(out):
        raise _not_ours(place)
    return history.ask(catalog, query, partial(_build, out))


def _foreign_files(out: Path) -> Iterator[Path]:
    """The files that benchlab did not write, and that stand where the site needs its own."""
    yield from (place for place in (out, out / "cases") if place.is_file())
    release = generator_of(out / "index.html")
    is_ours = {
        out / "index.html": bool(release),
        out / MANIFEST: bool(release or _read_manifest(out)),
    }
    for name in assets():
        is_ours[out / name] = release == RELEASE_WITHOUT_SIGNATURES or _is_signed(out / name)
    yield from (file for file in is_ours if file.exists() and not is_ours[file])


def _not_ours(file: Path) -> BadInput:
    return BadInput(f"benchlab did not write {file}, so it stays. Move it, or name another --out.")


def _is_signed(file: Path) -> bool:
    return file.is_file() and file.read_bytes().startswith(SIGNATURE.encode())


def _build(out: Path, whole: history.History) -> BuiltWebsite:
    earlier = _read_manifest(out)
    templates = [file.read_bytes() for file in sorted(TEMPLATES.glob("*.html"))]
    commits = whole.log.describe({source.name for source in whole.stored.sources.values()})
    settings = hashlib.sha256(ascii((__version__, templates)).encode()).hexdigest()
    stamps, latest, alerts, written = {}, [], [], 0
    for case in whole.chosen_cases():
        alerts += case.alerts
        if not case.series:
            continue
        latest += [pages.latest_row(series, case.alerts) for series in case.series]
        name = pages.page_name(case.series[0].suite, case.series[0].label)
        status, file = whole.status(case.alerts), out / "cases" / name
        stamps[name] = _stamp(case.series, status, settings)
        if earlier.get(name) != stamps[name] or not file.exists():
            if file.exists() and not generator_of(file):
                raise _not_ours(file)
            written += _write(file, pages.render_case(case.series, status, commits))
    for name, text in assets().items():
        _write(out / name, SIGNATURE + text)
    runs = [run for run in whole.stored.runs if whole.query.suite in (None, run.suite)]
    _write(out / "index.html", pages.render_overview(whole.status(alerts), latest, runs))
    # A page that a filter leaves out may be linked to. Only one whose runs are gone is deleted.
    kept = stamps if whole.query.takes_all else earlier | stamps
    for file in out.glob("cases/*"):
        if file.name in earlier and file.name not in kept and generator_of(file):
            file.unlink()
    _write(out / MANIFEST, json.dumps({name: {"stamp": stamp} for name, stamp in kept.items()}))
    return BuiltWebsite(len(stamps), written)


def _stamp(all_series: Sequence[Series], status: Status, settings: str) -> str:
    """A digest of all that a case's page shows."""
    digest = hashlib.sha256(ascii((settings, status.entries)).encode())
    for series in all_series:
        points = [(each.run, each.revision, each.cpu, each.value) for each in series.points]
        digest.update(json.dumps([series.machine, series.metric, series.unit, points]).encode())
    return digest.hexdigest()


def _read_manifest(out: Path) -> dict[str, str]:
    """The stamp of each page. Without a sound manifest, every page is made again."""
    with suppress(BadInput, AttributeError, LookupError, TypeError):
        return {name: page["stamp"] for name, page in store.read_json(out / MANIFEST).items()}
    return {}


def _write(file: Path, text: str) -> bool:
    """A file that has this text already keeps its date, so that a sync tool skips it."""
    if file.is_file() and file.read_bytes() == text.encode():
        return False
    file.parent.mkdir(parents=True, exist_ok=True)
    store.write_atomically(file, text)
    return True
