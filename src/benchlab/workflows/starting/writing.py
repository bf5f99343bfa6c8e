"""The files of `bench.init`. None that exists is replaced."""

import json
from collections.abc import Sequence
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from benchlab.lab.file import PROJECT_FILE
from benchlab.workflows.git import Checkout
from benchlab.workflows.starting.sources import Found

CI_FILES = {
    "github": (".github/workflows/benchmarks.yml", ".github/workflows/benchmarks-comment.yml"),
    "gitlab": (".gitlab/benchmarks.gitlab-ci.yml",),
}
"""Each file has a template of its name."""


def render(repo: Checkout, found: Sequence[Found], ci: str | None) -> dict[str, str]:
    """Each file's text by its path in the repository."""
    templates = Environment(
        loader=PackageLoader("benchlab.workflows.starting"),
        undefined=StrictUndefined,
        variable_start_string="<<",  # GitHub's expressions have Jinja's usual braces.
        variable_end_string=">>",
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    templates.filters["toml"] = lambda text: json.dumps(text, ensure_ascii=False)
    builds = list(dict.fromkeys(each.build for each in found if each.build))
    if len(builds) > 1:
        builds = [f"({line})" if line.startswith("cd ") else line for line in builds]
    values = {
        "found": found,
        "build": " && ".join(builds),
        "base": _base_branch(repo),
        "installs": list(dict.fromkeys(each.install for each in found if each.install)),
        "packages": " ".join(dict.fromkeys(each.packages for each in found if each.packages)),
        "has_cmake": any(each.packages.startswith("cmake") for each in found),
    }
    names = (PROJECT_FILE, *CI_FILES.get(ci or "", ()))
    return {name: templates.get_template(Path(name).name).render(values) for name in names}


def write_new(path: Path, text: str) -> bool:
    """Returns whether the file was written, and not there before."""
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with path.open("x", encoding="utf-8", errors="replace") as file:
            file.write(text)
    except FileExistsError:
        return False
    return True


def _base_branch(repo: Checkout) -> str:
    """The remote's default branch, or else a usual one that exists, or else the current one."""
    remote, current = (
        repo.attempt("symbolic-ref", "--quiet", "--short", name).stdout.strip()
        for name in ("refs/remotes/origin/HEAD", "HEAD")
    )
    usual = (name for name in ("main", "master", "trunk") if repo.has_commit(name))
    return remote.removeprefix("origin/") or next(usual, current or "main")
