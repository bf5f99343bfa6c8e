"""Datasets and batch files: which cases `bench.onednn` runs."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from benchlab.errors import BadInput
from benchlab.options import Values, on_target
from benchlab.suites.onednn.benchdnn import IMAGE_INPUTS
from benchlab.suites.onednn.drivers import DRIVER_OF, DRIVERS
from benchlab.text import MAX_FILE_BYTES, read_entries, read_text, suggestion

DEFAULT_BATCHES = Path(__file__).with_name("batches")
MAX_INCLUDES = 1000


@dataclass(frozen=True)
class Entry:
    driver: str
    title: tuple[str, str]
    """The driver and the batch file, as the dataset spells them."""
    location: str
    """A path on this machine, or `target:/path`."""


@dataclass
class Dataset:
    entries: list[Entry] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def driver(self, word: str, where: str) -> str:
        """The driver that a word means. benchdnn itself takes an unknown one for a run of no cases."""
        word = word.strip().lower()
        if word not in DRIVER_OF:
            raise BadInput(f"{where}: benchdnn has no driver '{word}'. {suggestion(word, DRIVERS)}")
        if (name := DRIVER_OF[word].name) != word:
            self.warnings.append(
                f"{where}: '{word}' is not a driver of benchdnn, so '{name}' runs in its place."
            )
        return name


def choose_dataset(values: Values) -> Dataset:
    dataset = Dataset()
    driver = dataset.driver(values["driver"], "--driver") if values["driver"] else None
    if batch := values["batch"]:
        if not driver or values["dataset"]:
            raise BadInput("--batch needs --driver, and takes the place of --dataset.")
        dataset.entries.append(Entry(driver, (driver, os.path.basename(batch)), batch))
    elif values["dataset"]:
        _read_dataset(values["dataset"], _inputs(values), dataset)
    else:
        dataset.entries += [
            Entry(name, (name, "default"), f"{DEFAULT_BATCHES}/{name}.batch") for name in DRIVERS
        ]
    if values["inputs_path"] and not values["dataset"]:
        dataset.warnings.append("--inputs-path has no effect without --dataset.")
    dataset.entries = [entry for entry in dataset.entries if driver in (None, entry.driver)]
    if not dataset.entries:
        raise BadInput(
            f"{values['dataset']} has no line for {driver or 'any driver'}. Add one: conv,shapes_basic"
        )
    return dataset


def _inputs(values: Values) -> str:
    benchdnn = values["benchdnn_path"]
    beside = benchdnn and os.path.join(
        os.path.dirname(benchdnn) if os.path.isfile(benchdnn) else benchdnn, "inputs"
    )
    return str(values["inputs_path"] or beside or IMAGE_INPUTS)


def _read_dataset(file: str, inputs: str, dataset: Dataset) -> None:
    if on_target(file):
        raise BadInput(
            "--dataset must be a file on this machine. Its batch files may be on the target (-i)."
        )
    entries: dict[Entry, None] = {}
    for number, line in read_entries(Path(file)):
        where = f"{file}, line {number}"
        words = [
            word for cell in re.split("[,;\t]", line) if (word := cell.strip().strip('"').strip())
        ]
        if words and len(words) != 2:
            raise BadInput(
                f"{where}: expected `driver,batch_file`, as in conv,shapes_basic, not '{line[:80]}'."
            )
        if words:
            driver = dataset.driver(words[0], where)
            entry = Entry(
                driver, (words[0].lower(), words[1]), os.path.join(inputs, driver, words[1])
            )
            if entry in entries:
                dataset.warnings.append(f"{where} repeats an earlier line, which runs once.")
            entries[entry] = None
    dataset.entries += entries


def flatten(batch: Path) -> str:
    """A batch file as one clean text, with those that it includes, so that it can go to any target.

    benchdnn looks for an included file in the folders of all that it has read. One that is in none of them stays
    a `--batch` word, since benchdnn also looks among its own inputs.
    """
    folders: dict[Path, None] = {}
    files = size = 0

    def lines(file: Path, within: tuple[Path, ...]) -> Iterator[str]:
        nonlocal files, size
        text = read_text(file, errors="replace")
        files, size = files + 1, size + len(text)
        if file.resolve() in within:
            raise BadInput(f"{file} includes itself. Remove that --batch.")
        if files > MAX_INCLUDES or len(within) > 30 or size > 4 * MAX_FILE_BYTES:
            raise BadInput(
                f"{batch} includes over {MAX_INCLUDES:,} files, 30 levels or 16 MB. Split it."
            )
        folders[file.parent] = None
        for line in text.split("\n"):
            for part in re.split(r"(?<!\S)(--batch=\S+)", re.sub(r"(?<!\S)#.*", "", line)):
                named = (
                    [folder / part[8:] for folder in folders] if part.startswith("--batch=") else []
                )
                if included := next(filter(os.path.isfile, named), None):
                    yield from lines(included, (*within, file.resolve()))
                elif part.strip():
                    yield " ".join(part.split())

    return "".join(f"{line}\n" for line in lines(batch, ()))
