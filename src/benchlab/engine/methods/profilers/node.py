"""V8's own profilers, which `node_hook.cjs` starts in each process of node."""

import json
import re
from pathlib import Path, PurePosixPath
from urllib.parse import unquote

from benchlab.engine.methods.base import Sample
from benchlab.engine.methods.profilers.base import (
    Frame,
    HeapProfiler,
    Profile,
    Profiler,
    SourceLine,
    each_file,
    in_file,
    with_variable,
)
from benchlab.suites.site import Site, Wrapper

_PACKAGE = re.compile(r".*/node_modules/((?:@[^/]+/)?[^/]+)/")


class V8(Profiler):
    name = "V8"
    probe = "true"
    languages = ("javascript",)
    metric = "time"

    def wrap(self, sample: Sample, stage: str, folder: str, seconds: float) -> Wrapper:
        hook = sample.site.stage(Path(__file__).with_name("node_hook.cjs"))
        words = with_variable("NODE_OPTIONS", f"--require {json.dumps(hook, ensure_ascii=False)}")
        return Wrapper(stage, words, {"BENCHLAB_V8": json.dumps([folder, self.metric])}, slowdown=3)

    def read(self, site: Site, folder: str, profile: Profile) -> None:
        for line in filter(None, each_file(site, folder, "cat")):
            cost, frames = json.loads(line)
            profile.add_frames([_frame(*frame) for frame in frames], cost)


class V8Heap(HeapProfiler, V8):
    pass


def _frame(function: str, url: str, line: int, is_script: bool) -> Frame:
    """V8's heap profile has no file for a script whose top level has been collected."""
    if not url or url.startswith("node:"):
        return Frame(in_file(function or "(anonymous)", url), is_runtime=bool(url) or not is_script)
    path = unquote(url.removeprefix("file://"))
    name = in_file(function or "(anonymous)", path)
    if package := _PACKAGE.match(path):  # Most packages have an index.js.
        name = f"{function or '(anonymous)'} ({package[1]}/{PurePosixPath(path).name})"
    return Frame(name, SourceLine(path, line))
