"""The one way to check a commit out: a whole, verified tree in a repository of benchlab's own."""

import shutil
from collections.abc import Mapping
from pathlib import Path

from benchlab.errors import BadInput
from benchlab.workflows.git import Checkout

_OWN_SETTINGS = """
[core]
bare = false
sparseCheckout = false
fsmonitor = false
ignoreStat = false
[submodule]
recurse = false
[gc]
auto = 0
[maintenance]
auto = false
"""
"""They follow the user's settings, of which a side needs the filters, remotes and credentials."""
_LFS_POINTER = b"version https://git-lfs.github.com/spec/"


class IncompleteTree(BadInput):
    def __init__(self, repo: Checkout, commit: str, cause: str) -> None:
        super().__init__(f"{commit[:10]} of {repo.folder} cannot be checked out whole. {cause}")


def check_out(repo: Checkout, commit: str, folder: Path, heads: Mapping[str, str]) -> None:
    """Write a commit with its submodules into a folder, which may hold an earlier commit.

    `heads` has the commit of each inner repository that is not at its pinned one, by its path.
    """
    clone = Checkout(folder)
    if not (folder / ".git").exists():
        _make_repository(repo, folder)
    done = clone.attempt("checkout", "--quiet", "--force", "--detach", commit)
    # Git exits 0 although it could not fetch a partial clone's files.
    if done.returncode or clone.entries("ls-files", "--deleted", "-z"):
        raise IncompleteTree(repo, commit, f"Git says: {done.stderr.strip()[-1000:]}")
    _fetch_large_files(repo, commit, clone)
    pinned = clone.submodules(commit) | dict(heads)
    for name in pinned:
        if any(str(parent) in pinned for parent in Path(name).parents):
            continue
        if name in heads:  # Or else `git submodule update` in the build would undo the change.
            clone.run(
                "update-index", "--add", "--replace", "--cacheinfo", "160000", heads[name], name
            )
        inner = {
            path.removeprefix(f"{name}/"): head
            for path, head in heads.items()
            if path.startswith(f"{name}/")
        }
        _check_out_submodule(repo, clone, name, pinned[name], inner)


def _make_repository(repo: Checkout, folder: Path) -> None:
    """The new repository borrows the user's objects and settings, and has a copy of the tags."""
    object_format = repo.run("rev-parse", "--show-object-format")
    repo.run("init", "--quiet", "--template=", f"--object-format={object_format}", str(folder))
    own, config = folder / ".git", repo.git_path("config")
    (own / "objects/info/alternates").write_text(f"{repo.git_path('objects')}\n")
    Checkout(folder).run("config", "include.path", str(config))
    with (own / "config").open("a") as file:
        file.write(_OWN_SETTINGS)
    (own / "info").mkdir()
    for name in ("shallow", "info/attributes"):
        if (config.parent / name).exists():
            shutil.copy(config.parent / name, own / name)
    if (config.parent / "git-crypt").exists():
        (own / "git-crypt").symlink_to(config.parent / "git-crypt")
    tags = repo.run("for-each-ref", "--format=%(objectname) %(refname)", "refs/tags")
    (own / "packed-refs").write_text(f"{tags}\n" if tags else "", errors="surrogateescape")


def _fetch_large_files(repo: Checkout, commit: str, clone: Checkout) -> None:
    """Git LFS may be set to leave pointers. Only those that the checkout has too may stay."""
    names = clone.entries("ls-files", "-z", ":(attr:filter=lfs)")
    wanted = [name for name in names if not _is_pointer(repo.folder / name)]
    left = [name for name in wanted if _is_pointer(clone.folder / name)]
    if not left:
        return
    done = clone.attempt("lfs", "pull", f"--include={','.join(left)}", "--exclude=")
    for name in left:
        if _is_pointer(clone.folder / name):
            cause = f"{name} is only a pointer of Git LFS. Run `git lfs fetch origin {commit}`."
            raise IncompleteTree(repo, commit, f"{cause} {done.stderr.strip()[-1000:]}")


def _is_pointer(file: Path) -> bool:
    if not file.is_file():
        return False
    with file.open("rb") as content:
        return content.read(len(_LFS_POINTER)) == _LFS_POINTER


def _check_out_submodule(
    repo: Checkout, clone: Checkout, name: str, commit: str, heads: Mapping[str, str]
) -> None:
    """A submodule comes from the user's own copy if that has the commit, and else from its URL."""
    users, own = Checkout(repo.folder / name), Checkout(clone.folder / name)
    is_in_use = (users.folder / ".git").exists()
    if is_in_use and users.has_commit(commit):
        check_out(users, commit, own.folder, heads)
        return
    paths = clone.attempt("config", "--file=.gitmodules", "-z", "--get-regexp", r"\.path$").stdout
    if not is_in_use and f"\n{name}\0" not in paths:
        return  # It has no URL, so no clone of the project has its files.
    # Without --checkout, git leaves out a submodule that is set to `update = none`.
    how = ["--checkout"] if is_in_use else []
    update = ["submodule", "update", "--quiet", "--init", "--force", "--recursive", *how]
    done = clone.attempt("--literal-pathspecs", *update, "--", name)
    if done.returncode or (is_in_use and not (own.folder / ".git").exists()):
        raise IncompleteTree(
            users,
            commit,
            "Fetch that commit into the submodule. If the benchmarks do not need it, run "
            f"`git config submodule.NAME.update none`. Git says: {done.stderr.strip()[-1000:]}",
        )
