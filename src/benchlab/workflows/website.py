"""`results.site`: writes the pages of the cases whose runs have changed, and the overview."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path

from benchlab import __version__
from benchlab.analysis import history
from benchlab.errors import BadInput
from benchlab.report.html import website as pages
from benchlab.report.html.assets import TEMPLATES, assets, generator_of
from benchlab.report.tables import Cell
from benchlab.results import store
from benchlab.results.history import SeriesKey, SeriesValues
from benchlab.results.index import StoreIndex
from benchlab.results.record import label
from benchlab.workflows.catalog import Catalog, SeriesFilter, warn_of_unreadable

MANIFEST = "site.json"
SIGNATURE = "/* Written by benchlab, which replaces this file as long as it has this line. */\n"
"""The first line of the style sheet and the scripts."""
RELEASE_WITHOUT_SIGNATURES = "0.1.0"


@dataclass(frozen=True)
class CasePage:
    """What the next build needs to know of a page, in order to leave it alone."""

    stamp: str
    latest_rows: list[pages.Row]
    change_rows: list[pages.Row]


@dataclass(frozen=True)
class BuiltWebsite:
    cases: int
    written: int


def build(
    catalog: Catalog, series_filter: SeriesFilter, threshold: float, out: Path
) -> BuiltWebsite:
    for place in _foreign_files(out):
        raise _not_ours(place)
    return catalog.ask_about_series(partial(_build, catalog, series_filter, threshold, out))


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


def _build(
    catalog: Catalog, series_filter: SeriesFilter, threshold: float, out: Path, stored: StoreIndex
) -> BuiltWebsite:
    warn_of_unreadable(stored, catalog.say)
    keys = series_filter.keys(stored)
    (out / "cases").mkdir(parents=True, exist_ok=True)
    earlier = _read_manifest(out)
    templates = [file.read_bytes() for file in sorted(TEMPLATES.glob("*.html"))]
    settings = hashlib.sha256(ascii((__version__, threshold, templates)).encode()).hexdigest()
    current, written = {}, 0
    for readings in _cases(series_filter, stored, keys):
        key = next(iter(readings))
        name = pages.page_name(key.suite, label(key.name, json.loads(key.params)))
        stamp = _stamp(readings, settings)
        page, file = earlier.get(name), out / "cases" / name
        if not page or page.stamp != stamp or not file.exists():
            if file.exists() and not generator_of(file):
                raise _not_ours(file)
            all_series = history.histories(readings, threshold)
            written += _write(file, pages.render_case(all_series))
            changes = [
                pages.change_row(each, at) for each in all_series for at in each.change_points
            ]
            page = CasePage(stamp, list(map(pages.latest_row, all_series)), changes)
        current[name] = page
    for name, text in assets().items():
        _write(out / name, SIGNATURE + text)
    latest = [row for page in current.values() for row in page.latest_rows]
    changes = [row for page in current.values() for row in page.change_rows]
    runs = [run for run in stored.runs if series_filter.suite in (None, run.suite)]
    _write(out / "index.html", pages.render_overview(latest, changes, runs))
    # A page that a filter leaves out may be linked to. Only one whose runs are gone is deleted.
    kept = current if series_filter.takes_all else earlier | current
    for file in (out / "cases").iterdir():
        if file.name in earlier and file.name not in kept and generator_of(file):
            file.unlink()
    _write(out / MANIFEST, json.dumps({name: asdict(page) for name, page in kept.items()}))
    return BuiltWebsite(len(current), written)


def _cases(
    series_filter: SeriesFilter, stored: StoreIndex, keys: list[SeriesKey]
) -> Iterator[SeriesValues]:
    """The series of one case after another. Namesakes of different origins are several cases."""
    for namesakes in history.by_case(keys):
        parted = history.with_origins(series_filter.read(stored, namesakes))
        for own in history.by_case(parted):
            yield {key: parted[key] for key in own}


def _stamp(readings: SeriesValues, settings: str) -> str:
    digest = hashlib.sha256(settings.encode())
    for key, series in readings.items():
        values = [(each.source.run, each.source.revision, each.cpu, each.value) for each in series]
        digest.update(ascii((key, values)).encode())
    return digest.hexdigest()


def _read_manifest(out: Path) -> dict[str, CasePage]:
    """Without a sound one, every page is made again. So is a page of another release."""
    with suppress(BadInput, AttributeError, LookupError, TypeError):
        return {
            name: CasePage(
                page["stamp"],
                [list(map(Cell._make, row)) for row in page.get("latest_rows", ())],
                [list(map(Cell._make, row)) for row in page.get("change_rows", ())],
            )
            for name, page in store.read_json(out / MANIFEST).items()
        }
    return {}


def _write(file: Path, text: str) -> bool:
    """A file that has this text already keeps its date, so that a sync tool skips it."""
    if file.is_file() and file.read_bytes() == text.encode():
        return False
    store.write_atomically(file, text)
    return True
