"""Expands a suite file's `files` into the files and folders to send."""

import glob
import os
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path

from benchlab.options import on_target
from benchlab.results.journal import NAME as JOURNAL
from benchlab.suites.custom import template
from benchlab.suites.custom.file import SuiteFile, fault


def files_to_send(
    file: SuiteFile, variables: Mapping[str, template.Value], outputs: Collection[Path]
) -> dict[str, str]:
    """The source of each name in the work folder. `outputs` are the folders that runs go to."""
    found: dict[str, str] = {}
    for index, written in enumerate(template.fill_list(file.files, variables)):
        entry = os.path.expanduser(written.strip())
        sources = dict(_expand(entry, file.path.parent, outputs))
        if not sources:
            raise fault(
                file.path, f"files[{index}]", f"there is no file '{entry}' in {file.path.parent}."
            )
        for name, source in sources.items():
            if found.setdefault(name, source) != source:
                clash = f"two files would both be named '{name}' on the target."
                raise fault(file.path, f"files[{index}]", clash)
    return found


def _expand(entry: str, folder: Path, outputs: Collection[Path]) -> Iterator[tuple[str, str]]:
    there = on_target(entry)
    if there:
        yield Path(there).name, entry
        return
    named = (folder / entry).exists()
    for match in [entry] if named else sorted(glob.glob(entry, root_dir=folder)):
        source = Path(os.path.abspath(folder / match))
        if not named and _is_result(source, outputs):
            continue
        name = source.relative_to(folder) if source.is_relative_to(folder) else Path(source.name)
        for part in _without_outputs(source, outputs):
            yield str(name / part.relative_to(source)), str(part)


def _without_outputs(source: Path, outputs: Collection[Path]) -> Iterator[Path]:
    """A folder that holds the store is sent as its other entries."""
    if not any(source.resolve() in output.parents for output in outputs):
        yield source
        return
    for child in sorted(source.iterdir()):
        if not _is_result(child, outputs):
            yield from _without_outputs(child, outputs)


def _is_result(path: Path, outputs: Collection[Path]) -> bool:
    """Whether a path is in this run's store or folder, or is any run's folder or store."""
    if any(path.resolve().is_relative_to(output) for output in outputs):
        return True
    if not path.is_dir():
        return False
    folders = [child for child in path.iterdir() if child.is_dir()]
    holds_only_runs = bool(folders) and all((child / JOURNAL).exists() for child in folders)
    return (path / JOURNAL).exists() or holds_only_runs
