"""benchlab's invoke tasks. Each reads its options, makes one call, and prints the result.

from benchlab.tasks import namespace
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import invoke

    namespace: invoke.Collection


def __getattr__(name: str) -> Any:
    """`namespace` is made on first use, because it imports invoke and every task."""
    if name != "namespace":
        raise AttributeError(f"module 'benchlab.tasks' has no attribute '{name}'")
    return import_module("benchlab.tasks.program").namespace()
