"""The program's commands. Each prints one line of JSON: its reply, or an `error`."""

import argparse
import json
import os
import platform
import re
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from . import Refusal, fmfile, index, patterns, search, texts

Reply = dict[str, Any]


def main() -> int:
    flags = _parser().parse_args()
    try:
        reply = _COMMANDS[flags.command](flags)
    except (Refusal, OSError) as error:
        reply = {"error": str(error)}
    except MemoryError:
        reply = {"error": "There is not enough memory. Choose a smaller text or a lower --count."}
    sys.stdout.write(json.dumps(reply) + "\n")
    return int("error" in reply)


def _index(flags: argparse.Namespace) -> Reply:
    if flags.generate:
        generate = texts.GENERATED[flags.subject]
        text = generate(flags.generate)
    else:
        text = texts.read(Path(flags.subject))
    return {"index": str(index.cached(text, _cache_folder()))}


def _fmfile(flags: argparse.Namespace) -> Reply:
    return {"bytes": fmfile.write(texts.read(Path(flags.subject)), flags.out)}


def _cache_folder() -> Path:
    """benchlab's cache on this machine, or the run's folder where there is no home to write in."""
    default = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache", "benchlab")
    cache = os.environ.get("BENCHLAB_CACHE") or default
    with suppress(OSError, RuntimeError):
        folder = Path(cache, "fm-index").expanduser().absolute()
        folder.mkdir(parents=True, exist_ok=True)
        if os.access(folder, os.W_OK):
            return folder
    return Path.cwd()


def _cpu(flags: argparse.Namespace) -> Reply:
    with suppress(OSError):
        cpuinfo = Path("/proc/cpuinfo").read_text()
        match = re.search(r"^model name\s*: (.+)", cpuinfo, re.MULTILINE)
        if match:
            return {"name": match[1].strip()}
    return {"name": platform.machine()}


def _device(flags: argparse.Namespace) -> Reply:
    """The first device on which a small search works. Some listed devices cannot build kernels."""
    from . import opencl  # PyOpenCL is optional, and slow to import.

    trial = index.build(np.frombuffer(bytearray(b"abracadabra"), np.uint8))
    trial_patterns = patterns.draw(trial, count=4, length=2, max_matches=9, seed=0)
    rejected: list[str] = []
    for number, (kind, device) in enumerate(opencl.devices()):
        if flags.subject not in ("auto", kind):
            continue
        name = device.name.strip()
        try:
            with opencl.errors_as_refusals():
                searcher = opencl.OpenclSearcher(trial, device, _source(None), None)
                search.measure(searcher, trial.text, trial_patterns)
        except Refusal as error:
            rejected.append(f"{name}: {' '.join(str(error).split())[:300]}")
        else:
            name += f" ({device.platform.name}, driver {device.driver_version})"
            return {"number": number, "kind": kind, "name": name, "rejected": rejected}
    return {"rejected": rejected}


def _source(path: Path | None) -> str:
    return (path or Path(__file__).with_name("search.cl")).read_text("utf-8-sig", "replace")


def _load_and_draw(flags: argparse.Namespace) -> tuple[index.FmIndex, texts.Array]:
    loaded = index.load(Path(flags.subject))
    return loaded, patterns.draw(loaded, flags.count, flags.length, flags.maxmatches, flags.seed)


def _patterns(flags: argparse.Namespace) -> Reply:
    loaded, drawn = _load_and_draw(flags)
    patterns.write(loaded, drawn, flags.out)
    return {"patterns": str(flags.out)}


def _search(flags: argparse.Namespace) -> Reply:
    loaded, drawn = _load_and_draw(flags)
    text = loaded.text
    if flags.device is None:
        return search.measure(search.NumpySearcher(loaded), text, drawn, counted=flags.counted)
    from . import opencl  # PyOpenCL is optional, and slow to import.

    with opencl.errors_as_refusals():
        _, device = opencl.devices()[flags.device]
        searcher = opencl.OpenclSearcher(loaded, device, _source(flags.source), flags.localsize)
        del loaded  # The device has its own copy.
        reply = search.measure(searcher, text, drawn, counted=flags.counted)
    reply["seconds"]["transfer"] += searcher.upload_seconds
    return reply


_COMMANDS = {
    "index": _index,
    "fmfile": _fmfile,
    "cpu": _cpu,
    "device": _device,
    "patterns": _patterns,
    "search": _search,
}


def _parser() -> argparse.ArgumentParser:
    """Only benchlab starts this program, so the commands share their arguments."""
    parser = argparse.ArgumentParser(prog="fmindex")
    parser.add_argument("command", choices=_COMMANDS)
    parser.add_argument("subject", nargs="?", help="a text, an index or a kind of device")
    for name in ("generate", "count", "length", "maxmatches", "seed", "device", "localsize"):
        parser.add_argument(f"--{name}", type=int)
    for name in ("out", "source"):
        parser.add_argument(f"--{name}", type=Path)
    parser.add_argument("--counted", action="store_true")
    return parser
