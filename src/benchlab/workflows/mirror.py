"""A run's inputs on a lab host. They keep their paths under one folder, so relative names hold."""

import os
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from benchlab.engine.planning import PlannedRun
from benchlab.lab.jobs import JobFolders
from benchlab.options import Values, on_target
from benchlab.targets import archive
from benchlab.targets.hops.base import TRANSFER_TIMEOUT
from benchlab.targets.tree import Tree
from benchlab.worktree import Worktree


@dataclass(frozen=True)
class Mirror:
    planned: PlannedRun
    root: str
    """The folder on the host that stands for this machine's `/`."""

    @cached_property
    def sources(self) -> list[Path]:
        """The files and folders that are sent whole."""
        request = self.planned.request
        places = [*self.planned.inputs]
        places += [file for plan in self.planned.plans.values() for file in plan.other_files]
        paths = [Path(place).absolute() for place in places if not on_target(place)]
        paths += filter(Path.is_file, request.paths)
        paths += map(Path, filter(None, request.lab.files))
        return sorted(set(filter(Path.exists, paths)))

    def send(self, folders: JobFolders) -> None:
        tree = Tree(Path(self.planned.request.options.store).resolve())
        tree.folders.update(map(str, filter(Path.is_dir, self._named)))
        for source in self.sources:
            tree.add(os.path.normpath(source), source)
        files = {f".{name}": source for name, source in tree.files.items()}
        with archive.packed(files, [f".{name}" for name in tree.folders]) as bundle:
            folders.hop.upload(bundle, f"{self.root}.tar")
        folders.check("unpack_inputs", self.root, timeout=TRANSFER_TIMEOUT)

    def moved_options(self, values: Values) -> Values:
        flags = self.planned.request.suite.flags
        kept = {flag.key: values[flag.key] for flag in flags if not flag.local_paths}
        if values["checkout"]:  # The side's own environment stays here, and so does the checkout.
            tree = Worktree.from_json(values["checkout"])
            variables = {name: it for name, it in tree.variables.items() if name == "PYTHONPATH"}
            there = replace(tree, root=Path(f"{self.root}{tree.root}"), variables=variables)
            kept["checkout"] = there.to_json()
        return {**self.moved(dict(values)), **kept}

    def moved(self, value: Any) -> Any:
        """A value with the paths of this machine replaced by those on the host."""
        if isinstance(value, dict):
            return {key: self.moved(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [self.moved(item) for item in value]
        if isinstance(value, str) and value != "/" and Path(value) in self._named:
            return f"{self.root}{value}"
        return value

    @cached_property
    def _named(self) -> set[Path]:
        """What an option may name: a source or a folder above it, a flag's path, or this folder."""
        above = {folder for source in self.sources for folder in source.parents}
        request = self.planned.request
        trees = filter(None, (options.worktree for options in request.sides.values()))
        return {*self.sources, *above, *request.paths, *(it.root for it in trees), Path.cwd()}
