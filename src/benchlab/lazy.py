"""Imports that wait for their first use, so that listing the tasks does not load all of benchlab.

    with lazy_imports():
        from benchlab.suites.ark import plan

mypy and import-linter see an ordinary import. Only whole modules can wait, not names from them.
"""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import LazyLoader
from types import ModuleType


class _LazyFinder:
    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if not name.startswith("benchlab."):
            return None
        spec = PathFinder.find_spec(name, path, target)
        if spec and spec.loader:
            spec.loader = LazyLoader(spec.loader)
        return spec


@contextmanager
def lazy_imports() -> Iterator[None]:
    """Modules of benchlab that the block imports are executed when an attribute is first read.

    Before Python 3.12 that first read is not thread-safe, so it must not happen inside a launch.
    """
    finder = _LazyFinder()
    sys.meta_path.insert(0, finder)
    try:
        yield
    finally:
        sys.meta_path.remove(finder)
