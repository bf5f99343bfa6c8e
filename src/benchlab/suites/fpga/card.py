"""The sweep on a card or its emulator: the user's host program runs, and XRT's profile says how it went."""

import posixpath
import shlex
import shutil
from collections.abc import Hashable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from benchlab.errors import BadInput
from benchlab.options import Values, on_target
from benchlab.suites.base import Failure, Launch, Measurement, Plan, Result
from benchlab.suites.fpga import layout, sweep, worker
from benchlab.suites.fpga.figures import DEVICE_OF_FLOW, result_of
from benchlab.suites.fpga.legacy import KEPT_PROFILE
from benchlab.suites.fpga.xrt import ini
from benchlab.suites.fpga.xrt.folder import TRACE_OF, read_folder
from benchlab.suites.fpga.xrt.model import Profile
from benchlab.suites.site import Site
from benchlab.text import log_lines

Draws = dict[Hashable, dict[int, Path]]
"""The pattern files of a run by round seed. The user's generator takes no seed, so A/B sides share its output."""

_GATHER = 'mkdir .kept && for f in *.csv *.run_summary; do [ -L "$f" ] || [ ! -f "$f" ] || mv "./$f" .kept; done'
"""Only these come home: an emulator leaves gigabytes beside them."""


@dataclass(frozen=True)
class Bench:
    """How each sample's folder is furnished."""

    script: str
    has_emulation_config: bool
    ini_origin: str


@dataclass(frozen=True)
class Card:
    """What all cases share."""

    values: Values
    needed: Mapping[str, str]
    companions: Sequence[str]
    draws: Draws

    def furnish(self, site: Site) -> Bench:
        sweep.require_there(site, self.needed)
        found = sweep.existing(site, list(self.companions))
        files = {posixpath.basename(location): location for location in reversed(found)}
        steps = [
            shlex.join(["ln", "-s", site.stage(location), f"./{name}"])
            for name, location in files.items()
        ]
        probe = site.run(["sh", "-c", ini.FIND_VERSION], stage="xrt", timeout=60, check=False)
        version = next(filter(None, map(ini.version_in, log_lines(probe.stdout))), None)
        if not (origin := next((files[name] for name in layout.INI_NAMES if name in files), None)):
            name, text = ini.ini_for(version)
            steps.append(f"printf %s {shlex.quote(text)} >{name}")
            origin = f"benchlab's {name} for {f'XRT {version}' if version else 'any release'}"
        site.record(xrt_version=version, xrt_ini=origin)
        return Bench(" && ".join(steps), layout.EMULATION_CONFIG in files, origin)


@dataclass(frozen=True, kw_only=True)
class CardLaunch(Launch):
    card: Card
    text: str
    query: sweep.Query

    def prepare(self, site: Site) -> Mapping[str, Measurement]:
        self._bench(site)
        text, _ = self._data(site)
        if self.card.values["seeded_patterns"]:
            worker.index_of(site, [text])
        return {}

    def measure(self, site: Site, seed: int) -> Iterator[Result]:
        bench, folder = self._bench(site), site.folder("sample", clean=True)
        site.shell(f"cd {shlex.quote(folder)} && {bench.script}")
        self._supply_patterns(site, folder, seed)
        profile = self._profile(site, self._run_host_program(site, folder, bench), bench)
        result = result_of(profile, self.query.count)
        if doubt := result.details.get("energy_unreliable"):
            site.warn(f"The energy figures are unreliable. {doubt}")
        elif result.metrics and profile.flow == "hw" and "energy" not in result.metrics:
            site.warn(
                f"There is no energy figure: it needs a power file and a trace. Check {bench.ini_origin}."
            )
        yield result

    def _bench(self, site: Site) -> Bench:
        return site.once("bench", lambda: self.card.furnish(site))

    def _data(self, site: Site) -> list[str]:
        return site.once(
            self.text, lambda: [sweep.stage_data(site, self.text + end) for end in ("", ".fm")]
        )

    def _supply_patterns(self, site: Site, folder: str, seed: int) -> None:
        values, there = self.card.values, f"{folder}/test.txt"
        drawn = self.card.draws.setdefault(
            (values["generator"], values["seeded_patterns"], self.text, self.query), {}
        )
        last, kept = next(reversed(drawn.values()), None), site.log(f"{site.sample}.test.txt")
        if values["seeded_patterns"]:
            index = worker.index_of(site, self._data(site)[:1])
            worker.ask(
                site, "patterns", index, *worker.pattern_flags(self.query, seed), f"--out={there}"
            )
            _fetch_patterns(site, there, kept)
        elif seed in drawn:
            site.put({there: drawn[seed]})
            _fetch_patterns(site, there, kept)
        elif not site.dry and last and last != kept:
            self._generate_other_than(site, folder, kept, last.read_bytes())
        else:
            self._generate(site, folder, kept)
        drawn[seed] = kept

    def _generate_other_than(self, site: Site, folder: str, kept: Path, previous: bytes) -> None:
        """The original's generator seeds itself from the clock's second."""
        if self._generate(site, folder, kept) == previous:
            site.shell("sleep 1")
            if self._generate(site, folder, kept) == previous:
                site.warn(
                    "The generator gave the same patterns in two repeats. Try --seeded-patterns."
                )

    def _generate(self, site: Site, folder: str, kept: Path) -> bytes:
        query, there = self.query, f"{folder}/test.txt"
        numbers = map(str, (query.count, query.length, query.maxmatches))
        argv = [site.stage(self.card.values["generator"]), *self._data(site), there, *numbers]
        outcome = site.run(argv, stage="generate", cwd=folder, check=False)
        if outcome.timed_out:
            advice = "It never ends if every pattern occurs more than --maxmatches times."
            raise Failure(f"The generator was killed at its deadline. {advice}", timed_out=True)
        site.check(outcome)
        return _fetch_patterns(site, there, kept)

    def _run_host_program(self, site: Site, folder: str, bench: Bench) -> Path:
        """The folder on this machine that holds what XRT wrote, which is kept even if the program fails."""
        values = self.card.values
        env = {"XCL_EMULATION_MODE": None if values["target"] == "hw" else values["target"]}
        env |= {"EMCONFIG_PATH": folder} if bench.has_emulation_config else {}
        host, xclbin = site.stage(values["host_program"]), site.stage(values["xclbin"])
        argv = [
            host,
            self._data(site)[1],
            xclbin,
            f"{folder}/test.txt",
            values["ndrange"],
            values["localsize"],
        ]
        outcome = site.run(list(map(str, argv)), env=env, cwd=folder, check=False)
        if site.dry:
            raise Failure("A dry run has no profile.")
        kept = site.log(site.sample + KEPT_PROFILE)
        shutil.rmtree(
            kept, ignore_errors=True
        )  # Left by an attempt at this sample that was cut off.
        site.shell(f"cd {shlex.quote(folder)} && {_GATHER}")
        site.get(f"{folder}/.kept", kept)
        site.check(outcome)
        return kept

    def _profile(self, site: Site, kept: Path, bench: Bench) -> Profile:
        try:
            profile = read_folder(kept)
        except BadInput as error:
            raise Failure(str(error), stage="profile") from error
        if not TRACE_OF.keys() & profile.files:
            advice = f"Check that {bench.ini_origin} turns profiling on in this release of XRT."
            raise Failure(f"The host program left no profile summary. {advice}", stage="profile")
        target = self.card.values["target"]
        profile.flow = profile.flow or target
        mismatch = f"The profile is of a {profile.flow} run, but --target is {target}."
        if target == "hw" != profile.flow:
            raise Failure(f"{mismatch} Is the xclbin built for hardware?", stage="profile")
        for note in [*profile.notes, *([mismatch] if profile.flow != target else [])]:
            site.warn(note)
        if profile.kernel_time_warning:
            site.warn(profile.kernel_time_warning)
        return profile


def _fetch_patterns(site: Site, there: str, kept: Path) -> bytes:
    if site.dry:
        return b""
    with suppress(FileNotFoundError):
        site.get(there, kept)
        if content := kept.read_bytes():
            return content
    raise Failure("The generator ended without writing patterns.")


def make_plan(values: Values, draws: Draws) -> Plan:
    if not values["files"]:
        raise BadInput(
            "A card searches your own texts and their .fm files. Name them with -d DIR and -f FILE."
        )
    card = Card(values, _needed(values), layout.companions(values), draws)
    if not values["dry_run"]:
        sweep.require_here(card.needed)
    params = {"kernel": values["kernel"], "device": DEVICE_OF_FLOW[values["target"]]}
    launches = [
        CardLaunch(
            name=name, params={"length": query.length, **params}, card=card, text=text, query=query
        )
        for name, text in sweep.texts(values)
        for query in sweep.queries(values)
    ]
    return Plan(launches, inputs=[*card.needed, *card.companions], warnings=list(_warnings(values)))


def _needed(values: Values) -> dict[str, str]:
    """The files that must exist, each with what to do if it does not."""
    if on_target(values["legacy_results"] or ""):
        raise BadInput("--legacy-results takes a folder on this machine.")
    needed = {
        values[
            "host_program"
        ]: "Run in the folder of the host program, or name it with --host-program.",
        values["xclbin"]: "Build it for this --target, or name it with --xclbin.",
        **dict.fromkeys(values["companions"], "Check --companions."),
    }
    if not values["seeded_patterns"]:
        needed[values["generator"]] = (
            "Name the generator with --generator, or use ours with --seeded-patterns."
        )
    for _, text in sweep.texts(values):
        needed |= {
            text: "-d and -f name the texts.",
            f"{text}.fm": "fpga.index makes it from the text.",
        }
    return needed


def _warnings(values: Values) -> Iterator[str]:
    if values["kernel"] in ("memory", "final") and max(values["lengths"]) > 8:
        yield f"The original's kernel '{values['kernel']}' takes patterns of at most 8 bytes, and does not check."
    if values["device"] != "auto" or values["opencl_source"]:
        yield "--device and --opencl-source have no effect on a card or its emulator."
