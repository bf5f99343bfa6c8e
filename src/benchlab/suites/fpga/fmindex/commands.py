"""The program's commands. Each prints one line of JSON: its answer, or an `error`."""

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

from . import Refusal, index, patterns, search, texts

Answer = dict[str, Any]


def main() -> int:
    flags = _parser().parse_args()
    try:
        answer = flags.command(flags)
    except (Refusal, OSError) as error:
        answer = {"error": str(error)}
    except MemoryError:
        answer = {"error": "There is not enough memory. Choose a smaller text or a lower --count."}
    sys.stdout.write(json.dumps(answer) + "\n")
    return int("error" in answer)


def _index(flags: argparse.Namespace) -> Answer:
    text = (
        texts.GENERATED[flags.text](flags.generate)
        if flags.generate
        else texts.read(Path(flags.text))
    )
    return {"index": str(index.cached(text, _cache_folder()))}


def _cache_folder() -> Path:
    """benchlab's cache on this machine, or the run's folder where there is no home to write in."""
    with suppress(OSError, RuntimeError):
        usual = os.environ.get("BENCHLAB_CACHE") or Path(
            os.environ.get("XDG_CACHE_HOME") or "~/.cache", "benchlab"
        )
        folder = Path(usual, "fm-index").expanduser().absolute()
        folder.mkdir(parents=True, exist_ok=True)
        if os.access(folder, os.W_OK):
            return folder
    return Path.cwd()


def _cpu(flags: argparse.Namespace) -> Answer:
    with suppress(OSError):
        if match := re.search(
            r"^model name\s*: (.+)", Path("/proc/cpuinfo").read_text(), re.MULTILINE
        ):
            return {"name": match[1].strip()}
    return {"name": platform.machine()}


def _device(flags: argparse.Namespace) -> Answer:
    """The first device on which a small search builds and runs. To be listed is not enough: some cannot build."""
    from . import opencl

    trial = index.build(np.frombuffer(bytearray(b"abracadabra"), np.uint8))
    rejected: list[str] = []
    for number, (kind, device) in enumerate(opencl.devices()):
        try:
            if flags.kind in ("auto", kind):
                with opencl.refusing():
                    searcher = opencl.OpenclSearcher(trial, device, _source(None), None)
                    search.measure(searcher, trial.text, patterns.draw(trial, 4, 2, 9, 0))
                name = f"{device.name.strip()} ({device.platform.name}, driver {device.driver_version})"
                return {"number": number, "kind": kind, "name": name, "rejected": rejected}
        except Refusal as error:
            rejected.append(f"{device.name.strip()}: {' '.join(str(error).split())[:300]}")
    return {"rejected": rejected}


def _source(path: Path | None) -> str:
    return (path or Path(__file__).with_name("search.cl")).read_text("utf-8-sig", "replace")


def _drawn(flags: argparse.Namespace) -> tuple[index.Index, texts.Array]:
    loaded = index.load(flags.index)
    return loaded, patterns.draw(loaded, flags.count, flags.length, flags.maxmatches, flags.seed)


def _patterns(flags: argparse.Namespace) -> Answer:
    patterns.write(*_drawn(flags), flags.out)
    return {"patterns": str(flags.out)}


def _search(flags: argparse.Namespace) -> Answer:
    loaded, drawn = _drawn(flags)
    if flags.device is None:
        return search.measure(search.NumpySearcher(loaded), loaded.text, drawn)
    from . import opencl

    with opencl.refusing():
        device, text = opencl.devices()[flags.device][1], loaded.text
        searcher = opencl.OpenclSearcher(loaded, device, _source(flags.source), flags.localsize)
        del loaded  # The device has its own copy.
        answer = search.measure(searcher, text, drawn)
    answer["seconds"]["transfer"] += searcher.upload_seconds
    return answer


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="fmindex")
    commands = parser.add_subparsers(required=True)
    each = {
        body: commands.add_parser(body.__name__[1:])
        for body in (_index, _cpu, _device, _patterns, _search)
    }
    for body, command in each.items():
        command.set_defaults(command=body)
    each[_index].add_argument("text")
    each[_index].add_argument("--generate", type=int, metavar="BYTES")
    each[_device].add_argument("kind")
    for command in (each[_patterns], each[_search]):
        command.add_argument("index", type=Path)
        for name in ("count", "length", "maxmatches", "seed"):
            command.add_argument(f"--{name}", type=int, required=True)
    each[_patterns].add_argument("--out", type=Path, required=True)
    each[_search].add_argument("--device", type=int)
    each[_search].add_argument("--localsize", type=int)
    each[_search].add_argument("--source", type=Path)
    return parser
