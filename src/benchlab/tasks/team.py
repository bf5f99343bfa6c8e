"""Tasks for a store that a team keeps: sharing it, pruning it, and writing its site."""

from dataclasses import asdict, dataclass
from pathlib import Path

from benchlab.errors import BadInput
from benchlab.lazy import lazy_imports
from benchlab.options import FormatOptions, StoreOptions, amount, option, path, switch
from benchlab.output import Output
from benchlab.paths import shown
from benchlab.tasks.history import SeriesOptions
from benchlab.tasks.output import print_output
from benchlab.tasks.status import BAD_INPUT, OK, say
from benchlab.tasks.task import task
from benchlab.text import plural
from benchlab.units import quantity

with lazy_imports():
    from benchlab.workflows import catalog, pruning, website
    from benchlab.workflows.sharing import bundles, destinations


@dataclass(frozen=True, kw_only=True)
class ShareOptions(StoreOptions, FormatOptions):
    destination: str = option(
        "A folder, ssh:HOST:PATH or git:URL#BRANCH.", positional=True, metavar="DEST"
    )


@dataclass(frozen=True, kw_only=True)
class PruneOptions(StoreOptions, FormatOptions):
    older_than: float | None = option("Prune runs that ended so long ago.", amount, metavar="DAYS")
    dry_run: bool = option("Say what would be freed, and delete nothing.", switch)


@dataclass(frozen=True, kw_only=True)
class SiteOptions(SeriesOptions):
    out: str = option("The site's folder.", path, "site", metavar="DIR")


@task("results.push")
def _push(options: ShareOptions) -> int:
    """Share the store's finished runs."""
    with destinations.opened(options.destination, must_exist=False) as destination:
        transfer = bundles.push(catalog.Catalog(Path(options.store), say), destination)
    return _print_transfer("Pushed", transfer, options)


@task("results.pull")
def _pull(options: ShareOptions) -> int:
    """Add shared runs to the store."""
    with destinations.opened(options.destination, must_exist=True) as destination:
        transfer = bundles.pull(catalog.Catalog(Path(options.store), say), destination, say)
    return _print_transfer("Pulled", transfer, options)


def _print_transfer(verb: str, transfer: "bundles.Transfer", options: ShareOptions) -> int:
    line = f"{verb} {plural(len(transfer.moved), 'run')}. Already there: {transfer.present:,}."
    if transfer.refused:
        line += f" Refused: {len(transfer.refused):,}."
    print_output(Output([line], asdict(transfer)), as_json=options.as_json)
    return BAD_INPUT if transfer.refused else OK


@task("results.prune")
def _prune(options: PruneOptions) -> Output:
    """Delete the logs and work folders of old runs."""
    if options.older_than is None:
        raise BadInput("results.prune needs --older-than DAYS.")
    folder = Path(options.store)
    runs = catalog.Catalog(folder, say).runs()
    found = list(pruning.prune(folder, runs, options.older_than, dry_run=options.dry_run))
    size = sum(freed for _, freed in found)
    line = (
        f"{'Would free' if options.dry_run else 'Freed'} {quantity(size, 'B')} in the logs and "
        f"work folders of {plural(len(found), 'run')}. Every sample and artifact stays."
    )
    data = {"bytes": size, "runs": [run for run, _ in found], "dry_run": options.dry_run}
    return Output([line], data)


@task("results.site")
def _site(options: SiteOptions) -> Output:
    """Write static pages for the whole store."""
    out = Path(options.out)
    stored = catalog.Catalog(Path(options.store), say)
    built = website.build(stored, options.query, out)
    line = (
        f"The site is in {shown(out / 'index.html')}, with {plural(built.cases, 'case')}. "
        f"Pages of cases that were written: {built.written:,}."
    )
    return Output([line], asdict(built))
