"""Refuses two revisions whose footprints show that a side does not run its own code."""

import os
import re
import subprocess
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from benchlab import elf
from benchlab.engine.footprints.footprint import SYSTEM_FOLDERS, is_within
from benchlab.engine.footprints.recording import NOT_LOCAL
from benchlab.engine.footprints.sides import Pair, SideFootprint
from benchlab.errors import BadInput
from benchlab.paths import DATA

_SOURCE_SUFFIXES = (".c", ".cc", ".cpp", ".cxx", ".go", ".rs", ".java")
"""A launch that reads these may compile them, as `go run` does."""

_IN_PACKAGES = re.compile(r".*/(?:site-packages|dist-packages|node_modules)/(.+)")
_EXTENSION = re.compile(r"\.(cpython-[^.]*|abi3)\.so$")


def require_own_code(pairs: Sequence[Pair], warn: Callable[[str], None]) -> None:
    for pair in pairs:
        _refuse_foreign_code(pair, pair.base, "base")
        _refuse_foreign_code(pair, pair.changed, "changed side")
        _refuse_shared_products(pair)
    _refuse_installed_copies(pairs, warn)
    _refuse_fallbacks(pairs)
    _refuse_unused_build(pairs)


def _refuse_foreign_code(pair: Pair, side: SideFootprint, title: str) -> None:
    tree = side.stamps.tree
    for path in side.footprint.inputs:
        is_code = side.footprint.is_code(path) or path.endswith(_SOURCE_SUFFIXES)
        if not is_code or side.is_own(path) or is_within(path, DATA / "remote"):
            continue
        if is_within(path, tree.root.parent):
            raise BadInput(
                f"On the {title}, {pair.name} runs {path}, which belongs to another revision's "
                "build. Something that the builds share, such as an environment, a link or a "
                "cache, leads there. Make --build write only within its own folder."
            )
        if is_within(path, tree.repo) and _is_projects_code(pair, side, path):
            raise BadInput(
                f"On the {title}, {pair.name} runs {path}, which is in your checkout, and so is "
                "the same on both sides. Make it with --build, and have the task and its scripts "
                "find it by a relative path. If both sides are to share it, move it out of the "
                "checkout."
            )


def _is_projects_code(pair: Pair, side: SideFootprint, path: str) -> bool:
    """Whether a file of the checkout is more than a dependency, or a script that drives a case."""
    repo = side.stamps.tree.repo
    name = os.path.relpath(path, repo)
    if _differs(pair, name):
        return True
    if os.path.exists(f"{side.stamps.root}/{name}"):
        return name in side.stamps.products
    folders = Path(path).parents[: name.count("/")]
    if any(_holds_dependencies(folder) for folder in folders):
        return False
    if path.endswith(_SOURCE_SUFFIXES) or side.own_binaries:
        return False
    return elf.is_elf(path) or _is_ignored(repo, name)


def _holds_dependencies(folder: Path) -> bool:
    """CI jobs keep toolchains and packages in hidden folders of the checkout, such as .cargo."""
    is_environment = (folder / "pyvenv.cfg").exists() or (folder / "conda-meta").exists()
    return is_environment or folder.name == "node_modules" or folder.name.startswith(".")


def _is_ignored(repo: Path, name: str) -> bool:
    command = ["git", "-C", str(repo), "check-ignore", "--quiet", "--", name]
    return not subprocess.run(command, capture_output=True, check=False, timeout=60).returncode


def _refuse_shared_products(pair: Pair) -> None:
    """What only the first build wrote is a download, which the second did not need to repeat."""
    base, changed = pair.base.footprint, pair.changed.footprint
    builds = [side.stamps.built for side in (pair.base, pair.changed) if side.stamps.built]
    last = max(builds, key=lambda built: built.started, default=None)
    for path in filter(changed.inputs.__contains__, base.code):
        if last and pair.base.stamps.tree.build and last.started <= _written_at(path) <= last.ended:
            raise BadInput(
                f"Both sides of {pair.name} run {path}, which the last build wrote. Make --build "
                "install within its own folder, as with --prefix=$PWD/install, and run that copy."
            )
    for path in sorted(base.installed & changed.installed) if pair.changed_files else ():
        raise BadInput(
            f"Both sides of {pair.name} run {path}, which the setups of both write. Give it a "
            "relative path, so that each side has its own."
        )


def _written_at(path: str) -> int:
    """A new hard link, such as uv makes, changes the status of a file that nobody wrote."""
    try:
        status = os.stat(path)
    except OSError:
        return 0
    return status.st_ctime_ns if status.st_nlink == 1 else status.st_mtime_ns


def _refuse_installed_copies(pairs: Sequence[Pair], warn: Callable[[str], None]) -> None:
    """Look for shared code that has the name of a file in which the sides differ."""
    files = defaultdict(list)
    root = pairs[0].changed.stamps.root
    for folder, folders, names in os.walk(root):
        folders[:] = [name for name in folders if name != ".git"]
        for name in names:
            files[_stem(name)].append(f"{folder}/{name}"[len(root) + 1 :])
    own_code = {_stem(path) for pair in pairs for path in _own_code(pair.changed)}
    for pair in pairs:
        for path in pair.changed.footprint.code:
            if path not in pair.base.footprint.inputs:
                continue
            for name in _changed_namesakes(pair, path, files[_stem(path)]):
                message = f"Both sides of {pair.name} run {path}, and not their own {name}"
                if _stem(path) in own_code and path in pair.changed.footprint.programs:
                    warn(f"{message}.")  # A case that runs both is a comparison with that copy.
                    break
                raise BadInput(
                    f"{message}, which has changed. Name that one in the task, or put its folder "
                    "first on the search path, as with --env PATH={worktree}/bin:$PATH. If the "
                    "case is meant to run the installed copy, leave it out with --filter."
                )


def _changed_namesakes(pair: Pair, path: str, names: Sequence[str]) -> Iterator[str]:
    footprint, root = pair.changed.footprint, pair.changed.stamps.root
    in_packages = _IN_PACKAGES.fullmatch(path)
    is_systems = path.startswith(SYSTEM_FOLDERS) and not path.startswith("/usr/local/")
    if is_systems and not in_packages and pair.changed_files and _own_code(pair.changed):
        return  # The project may have a `sort` or a libz of its own, beside what it measures.
    for name in names:
        if in_packages:
            fits = f"/{name}".endswith(f"/{in_packages[1]}") and "vendor" not in name
        elif path in footprint.programs:
            own = f"{root}/{name}"
            fits = elf.is_elf(own) if elf.is_elf(path) else os.access(own, os.X_OK)
        else:
            fits = path.endswith((".jar", ".wasm"))
        if fits and f"{root}/{name}" not in footprint.inputs and _differs(pair, name):
            yield name


def _refuse_fallbacks(pairs: Sequence[Pair]) -> None:
    """A Python package that lacks its compiled extension may go on without it."""
    loaded = {os.path.basename(path) for pair in pairs for path in pair.changed.footprint.programs}
    for name in filter(_EXTENSION.search, pairs[0].changed.stamps.products):
        extension = Path(name)
        for pair in pairs if extension.name not in loaded else ():
            for package in (Path(path).parent for path in pair.changed.footprint.code):
                lacks_it = package.name == extension.parent.name
                if lacks_it and not (package / extension.name).exists() and _differs(pair, name):
                    raise BadInput(
                        f"{pair.name} imports {package}, which lacks the extension {name} that "
                        "the build made and that has changed. Build it in place, as with "
                        "--build 'pip install -e .'."
                    )


def _refuse_unused_build(pairs: Sequence[Pair]) -> None:
    for pair in pairs:
        if pair.changed_files or _own_code(pair.changed) or pair.unseen not in ("", NOT_LOCAL):
            return
    stamps = pairs[0].changed.stamps
    for name in sorted(stamps.products):
        path = f"{stamps.root}/{name}"
        if os.access(path, os.X_OK) and elf.is_elf(path) and _differs(pairs[0], name):
            raise BadInput(
                f"No case runs any code of its own side, although the build made {name}, which "
                "has changed. Name the build's program in the task, by its relative path. For "
                "another target, a suite file must also list it under `files`."
            )


def _own_code(side: SideFootprint) -> list[str]:
    return list(filter(side.is_own, [*side.footprint.code, *side.footprint.programs]))


def _stem(path: str) -> str:
    """A file's name, without the version of a shared library."""
    return re.sub(r"\.so\.[\d.]+$", ".so", os.path.basename(path))


def _differs(pair: Pair, name: str) -> bool:
    """Whether both sides have a file of this name, and not the same."""
    digests = set()
    for stamps in pair.base.stamps, pair.changed.stamps:
        path = f"{stamps.root}/{name}"
        if not os.path.isfile(path) or not os.access(path, os.R_OK):
            return False
        digests.add(stamps.digest(path, is_run=True))
    return len(digests) > 1
