"""`bench.init`: from a repository to its project file."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from benchlab.errors import BadInput
from benchlab.lazy import lazy_imports
from benchlab.options import Options, option, path
from benchlab.output import Output
from benchlab.paths import own_command, shown
from benchlab.tasks.task import task
from benchlab.text import listed

with lazy_imports():
    from benchlab.workflows import git
    from benchlab.workflows.starting import recognising, sources, writing

_CI_STEPS = {
    "github": "In both workflows, replace OWNER by the owner of benchlab's repository.",
    "gitlab": "Add `include: .gitlab/benchmarks.gitlab-ci.yml` to .gitlab-ci.yml, and set the two "
    "variables that the file names.",
}


@dataclass(frozen=True, kw_only=True)
class InitOptions(Options):
    repo: str = option("The git repository.", path, ".", metavar="DIR")
    ci: str | None = option("Also write the CI job for this service.", choices=tuple(_CI_STEPS))


@task("bench.init")
def _init(options: InitOptions) -> Output:
    """Find a repository's benchmarks, and write benchlab.toml."""
    repo = git.Checkout.open(Path(options.repo)).top_level()
    found = recognising.recognise(sources.Sources(repo))
    texts = writing.render(repo, found, options.ci)
    written = [name for name, text in texts.items() if writing.write_new(repo.folder / name, text)]
    kept = [shown(repo.folder / name) for name in texts if name not in written]
    if not written:
        raise BadInput(f"{', '.join(kept)}: it exists, and benchlab never overwrites. Edit it.")
    lines = [*_findings(found), *(f"Left {name} as it is." for name in kept)]
    lines += [f"Wrote {shown(repo.folder / name)}" for name in written]
    lines += [_CI_STEPS[options.ci]] if options.ci else []
    return Output([*lines, f"To measure a change: {own_command()} bench.diff"])


def _findings(found: Sequence["sources.Found"]) -> Iterator[str]:
    if not found:
        yield "Found no benchmarks of a known harness. The file has an example to fill in."
    for each in found:
        yield f"Found {each.title} in {listed(list(map(str, each.files)), 2)}."
        if each.install:
            yield f"  Your Python environment needs: {each.install}"
        if each.doubt:
            yield f"  Check this: {each.doubt}"
