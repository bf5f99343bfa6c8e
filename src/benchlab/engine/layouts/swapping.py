"""Puts a layout of some programs in the place of the build's own, for one sample.

A layout runs under the very path of the build's program. So scripts, RPATHs and Python's imports
find it, and the length of its path cannot move the stack.
"""

import os
import posixpath
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path

from benchlab.engine.layouts.programs import Program
from benchlab.engine.layouts.relinking import NotRelinked
from benchlab.engine.signals import shielded
from benchlab.errors import LabFault
from benchlab.suites.site import Site
from benchlab.targets.scripts import script_call

_SEARCH_TIMEOUT = 300.0


@contextmanager
def swapped(site: Site, programs: Mapping[Program, int], lock: threading.Lock) -> Iterator[None]:
    """Each program has its layout. `lock` guards the side's root, which a pool may share."""
    if site.has_servers:
        raise NotRelinked("a setup leaves a server running, which keeps its layout")
    private = posixpath.dirname(site.shared.target.workdir) + "/"
    staged = {} if site.local else site.shared.staged
    sent = [there for there in staged.values() if there.startswith(private)]
    mounted = [source for source, there in staged.items() if there not in sent]
    uses_root = site.local or any(
        program.path.is_relative_to(source) for program in programs for source in mounted
    )
    with ExitStack() as stack:
        if uses_root:
            stack.enter_context(lock)
        words = []
        has_copies = False
        for program, layout in programs.items():
            for copy in site.once((site.name, program), partial(_copies, site, program, sent)):
                has_copies = True
                words += [site.shared.target.stage(program.layouts[layout]), copy] if layout else []
        if not has_copies and not uses_root:
            raise NotRelinked("its programs were not found on the target")
        for program, layout in programs.items():
            for name in program.names if layout and uses_root else ():
                stack.enter_context(_replaced(name, program.layouts[layout]))
        if words:
            stack.enter_context(_replaced_on_target(site, words))
        yield


@contextmanager
def _replaced_on_target(site: Site, words: Sequence[str]) -> Iterator[None]:
    """After a lost link or Ctrl-C, the copies are left as they are, because their folder goes."""
    site.shell(script_call("layouts", "swap_in", *words))
    is_reachable = True
    try:
        yield
    except (LabFault, KeyboardInterrupt):
        is_reachable = False
        raise
    finally:
        if is_reachable:
            site.shell(script_call("layouts", "swap_out", *words))


def _copies(site: Site, program: Program, sent: Sequence[str]) -> list[str]:
    """The program's copies on the target: those that were sent, and those that a setup made."""
    original, size = site.shared.target.stage(program.path), program.path.stat().st_size
    script = script_call("layouts", "find_copies", original, size, site.root, *sent)
    return site.shell(script, timeout=_SEARCH_TIMEOUT).splitlines()


@contextmanager
def _replaced(path: Path, layout: Path) -> Iterator[None]:
    aside = layout.with_name(f"as-built-{os.urandom(8).hex()}")
    try:
        path.rename(aside)
        path.hardlink_to(layout)
        yield
    finally:
        with shielded():
            if aside.exists():
                aside.replace(path)
