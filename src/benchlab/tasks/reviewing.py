"""The tasks that follow a CI job's runs: `results.merge` and `results.comment`."""

from dataclasses import dataclass
from pathlib import Path

from benchlab.errors import BadInput, LabFault
from benchlab.lazy import lazy_imports
from benchlab.options import FormatOptions, StoreOptions, option, path, positive, switch
from benchlab.tasks.output import print_lines
from benchlab.tasks.status import say
from benchlab.tasks.task import task

with lazy_imports():
    from benchlab.report import markdown
    from benchlab.results import explanation
    from benchlab.results.exporting import source
    from benchlab.tasks import conclusion
    from benchlab.workflows import commenting, forges, shards, stored_run


@dataclass(frozen=True, kw_only=True)
class MergeOptions(StoreOptions, FormatOptions):
    runs: list[str] = option(
        "The folder or id of each shard's run.", many="repeated", positional=True, metavar="RUN"
    )
    out: str | None = option(
        "The whole run's folder. Default: a new one in the store.", path, metavar="DIR"
    )


@task("results.merge")
def _merge(options: MergeOptions) -> int:
    """Join the runs of --shard K/N into one, and give its verdict."""
    parts = [stored_run.StoredRun.find(name, options.store) for name in options.runs]
    merged = shards.merge(parts, Path(options.store), options.out)
    conclusion.print_stored(merged, as_json=options.as_json)
    return conclusion.exit_status(merged)


@dataclass(frozen=True, kw_only=True)
class CommentOptions(StoreOptions):
    run: str = option("A run's folder, its id, or latest.", default="latest", positional=True)
    link: str | None = option("The report's address. Default: the job's page.", metavar="URL")
    key: str = option(
        "Each key has a comment of its own, as for the jobs of a matrix.",
        default="benchlab",
        metavar="NAME",
    )
    number: int | None = option(
        "The pull or merge request. Default: the job's own.", positive, metavar="N"
    )
    dry_run: bool = option("Print the comment and post nothing.", switch)


@task("results.comment")
def _comment(options: CommentOptions) -> None:
    """Post the verdict on the current pull or merge request, or edit the earlier comment."""
    stored = stored_run.StoredRun.find(options.run, options.store)
    stored.require_finished_sides()
    if stored.rule.shards > 1:
        raise BadInput(f"{stored.run.id} is one shard. Join them all with results.merge first.")
    explained = explanation.load(stored.folder)
    export = source.Export(stored.judged, stored.comparison, explained=explained)
    if not export.answer:
        raise stored.not_judged or BadInput(f"{stored.run.id} has no case to judge.")
    if options.dry_run:
        print_lines(markdown.comment(export, options.link).splitlines())
        return
    forge = forges.current(options.number)
    text = markdown.comment(export, options.link or forge.job_link)
    # The exit status stays 0, because a script would take any other for the gate's.
    try:
        say(commenting.publish(forge, export.answer, text, options.key, say))
    except LabFault as error:
        say(f"warning: the comment was not posted. {error}")
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        say(f"warning: the comment was not posted. The service's answer is unreadable: {error!r}")
