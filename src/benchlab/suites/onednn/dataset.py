"""Read the datasets and batch files that `bench.onednn` runs."""

import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from benchlab.errors import BadInput
from benchlab.options import on_target
from benchlab.suites.onednn.drivers import DRIVER_OF, DRIVERS
from benchlab.suites.onednn.image import IMAGE_INPUTS
from benchlab.suites.onednn.options import OnednnOptions
from benchlab.text import MAX_FILE_BYTES, read_entries, read_text, suggestion

DEFAULT_BATCHES = Path(__file__).with_name("batches")
MAX_INCLUDES = 1000
MAX_INCLUDE_DEPTH = 30
MAX_BATCH_CHARACTERS = 4 * MAX_FILE_BYTES


@dataclass(frozen=True)
class DatasetLine:
    driver: str
    driver_as_written: str
    """The dataset may name a primitive, such as `pooling` for the driver `pool`."""
    batch: str
    """The batch file's name, as written."""
    location: str
    """The batch file's path on this machine, or `target:/path`."""


@dataclass
class Dataset:
    lines: list[DatasetLine] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def find_driver(self, word: str, where: str) -> str:
        """The driver that a word names. benchdnn would run no case for an unknown one, and pass."""
        word = word.strip().lower()
        if word not in DRIVER_OF:
            raise BadInput(f"{where}: benchdnn has no driver '{word}'. {suggestion(word, DRIVERS)}")
        name = DRIVER_OF[word].name
        if name != word:
            self.warnings.append(
                f"{where}: '{word}' is not a driver of benchdnn, so '{name}' runs in its place."
            )
        return name


def choose_dataset(options: OnednnOptions) -> Dataset:
    dataset = Dataset()
    driver = None
    if options.driver:
        driver = dataset.find_driver(options.driver, "--driver")

    if options.batch:
        if not driver or options.dataset:
            raise BadInput("--batch needs --driver, and takes the place of --dataset.")
        name = os.path.basename(options.batch)
        dataset.lines.append(DatasetLine(driver, driver, name, options.batch))
    elif options.dataset:
        _read_dataset(options.dataset, _inputs_folder(options), dataset)
    else:
        for name in DRIVERS:
            location = f"{DEFAULT_BATCHES}/{name}.batch"
            dataset.lines.append(DatasetLine(name, name, "default", location))

    if options.inputs_path and not options.dataset:
        dataset.warnings.append("--inputs-path has no effect without --dataset.")
    if driver:
        dataset.lines = [line for line in dataset.lines if line.driver == driver]
    if not dataset.lines:
        raise BadInput(
            f"{options.dataset} has no line for {driver or 'any driver'}. "
            "Add one: conv,shapes_basic"
        )
    return dataset


def _inputs_folder(options: OnednnOptions) -> str:
    if options.inputs_path:
        return options.inputs_path
    folder = options.benchdnn_path
    if not folder:
        return IMAGE_INPUTS
    if os.path.isfile(folder):
        folder = os.path.dirname(folder)
    return os.path.join(folder, "inputs")


def _read_dataset(file: str, inputs: str, dataset: Dataset) -> None:
    if on_target(file):
        raise BadInput(
            "--dataset must be a file on this machine. Its batch files may be on the target (-i)."
        )
    seen = set()
    for where, written, batch in _dataset_rows(file):
        driver = dataset.find_driver(written, where)
        line = DatasetLine(driver, written.lower(), batch, os.path.join(inputs, driver, batch))
        if line in seen:
            dataset.warnings.append(f"{where} repeats an earlier line, which runs once.")
        else:
            seen.add(line)
            dataset.lines.append(line)


def _dataset_rows(file: str) -> Iterator[tuple[str, str, str]]:
    """The place, driver and batch file of each line. A header may name the two columns."""
    rows = [(number, text, _cells(text)) for number, text in read_entries(Path(file))]
    columns = None
    for index, (_, _, cells) in enumerate(rows):
        columns = _header_columns(cells)
        if columns:
            rows = rows[index + 1 :]  # What stands above a header is a title.
            break

    for number, text, cells in rows:
        if not any(cells) or text.lower().startswith("sep="):  # Excel names its separator so.
            continue
        if columns:
            cells = [cells[column] for column in columns if column < len(cells)]
        words = [cell for cell in cells if cell]
        where = f"{file}, line {number}"
        if len(words) != 2:
            raise BadInput(
                f"{where}: expected `driver,batch_file`, as in conv,shapes_basic, "
                f"not '{text[:80]}'."
            )
        yield where, words[0], words[1]


def _cells(text: str) -> list[str]:
    return [cell.strip().strip('"').strip() for cell in re.split("[,;\t]", text)]


def _header_columns(cells: list[str]) -> tuple[int, int] | None:
    """The columns of the driver and the batch file, if these cells are a header."""
    names = [re.sub(r"[ _-]?file$", "", cell.lower()) for cell in cells]
    if "driver" in names and "batch" in names:
        return names.index("driver"), names.index("batch")
    return None


def flatten(batch: Path) -> str:
    """A batch file with its includes expanded and no comments, so that it can go to any target."""
    sizes: list[int] = []
    folders: list[Path] = []

    def lines_of(file: Path, parents: tuple[Path, ...]) -> Iterator[str]:
        if file.resolve() in parents:
            raise BadInput(f"{file} includes itself. Remove that --batch.")
        text = read_text(file, errors="replace")
        sizes.append(len(text))
        too_much = len(sizes) > MAX_INCLUDES or sum(sizes) > MAX_BATCH_CHARACTERS
        if too_much or len(parents) > MAX_INCLUDE_DEPTH:
            raise BadInput(
                f"{batch} includes over {MAX_INCLUDES:,} files, {MAX_INCLUDE_DEPTH} levels "
                f"or {MAX_BATCH_CHARACTERS / 1e6:g} MB. Split it."
            )
        if file.parent not in folders:
            folders.append(file.parent)
        without_comments = re.sub(r"(?<!\S)#.*", "", text)
        for part in filter(None, re.split(r"\n|(?<!\S)(--batch=\S+)", without_comments)):
            included = _find_include(part, folders)
            if included:
                yield from lines_of(included, (*parents, file.resolve()))
            elif part.strip():
                yield " ".join(part.split()) + "\n"

    return "".join(lines_of(batch, parents=()))


def _find_include(word: str, folders: Iterable[Path]) -> Path | None:
    """benchdnn looks in the folder of every batch file that it has read.

    It also looks among its own inputs, so a file that is not found here is no error.
    """
    if not word.startswith("--batch="):
        return None
    paths = (folder / word.removeprefix("--batch=") for folder in folders)
    return next(filter(os.path.isfile, paths), None)
