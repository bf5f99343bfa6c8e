"""The flags of the tasks that measure revisions. Each also takes a run's flags."""

from dataclasses import dataclass

from benchlab.options import Options, amount, option, path, seconds, switch

BUILD_TIMEOUT = 3600.0
KEPT_GIGABYTES = 10.0


@dataclass(frozen=True, kw_only=True)
class RevisionOptions(Options):
    repo: str = option("The git repository. Its checkout is left alone.", path, ".", metavar="DIR")
    build: str | None = option(
        "A shell line that builds a commit, run in its worktree. Default: benchlab.toml's.",
        metavar="CMD",
    )
    task: str | None = option(
        "What to measure, with {worktree} for a commit's folder. Default: benchlab.toml's.",
        metavar="'TASK FLAGS'",
    )
    build_timeout: float = option(
        "The deadline of each build.", seconds, BUILD_TIMEOUT, metavar="SECONDS"
    )
    keep: float = option(
        "The size limit of the kept builds.", amount, KEPT_GIGABYTES, metavar="GIGABYTES"
    )


@dataclass(frozen=True, kw_only=True)
class SweepOptions(RevisionOptions):
    commits: str = option("The commits after A, up to B.", positional=True, metavar="A..B")
    retry: bool = option("Also try the commits that did not build or pass before.", switch)


@dataclass(frozen=True, kw_only=True)
class DiffOptions(RevisionOptions):
    base: str = option(
        "The revision to compare with. A...B starts at the merge base of A and B. Default: the "
        "merge base with benchlab.toml's base.",
        default="",
        positional=True,
    )
    head: str = option(
        "The changed revision. Default: the working tree.", default="", positional=True
    )
    rebuild: bool = option("Build both sides anew, even if their builds are kept.", switch)


@dataclass(frozen=True, kw_only=True)
class BisectOptions(RevisionOptions):
    good: str | None = option("A revision from before the change.", metavar="REV")
    bad: str = option("A revision from after it.", default="HEAD", metavar="REV")
    incremental: bool = option("Keep what the last build left in the worktree.", switch)


@dataclass(frozen=True, kw_only=True)
class BlameOptions(RevisionOptions):
    suite: str | None = option("Take only this suite's regressions.", metavar="NAME")
    branch: str | None = option("The branch to follow. Default: the current one.", metavar="REV")
