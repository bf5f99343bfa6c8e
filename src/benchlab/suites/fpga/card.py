"""The search on a card or its emulator: run the user's host program, and read XRT's profile."""

import posixpath
import shlex
import shutil
from collections.abc import Hashable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from benchlab.errors import BadInput
from benchlab.options import on_target
from benchlab.suites.base import Failure, Launch, Measurement, Plan, Region, Result
from benchlab.suites.build import existing
from benchlab.suites.fpga import inputs, layout, worker
from benchlab.suites.fpga.legacy import KEPT_PROFILE
from benchlab.suites.fpga.metrics import DEVICE_OF_FLOW, result_of
from benchlab.suites.fpga.options import FpgaOptions
from benchlab.suites.fpga.xrt import ini
from benchlab.suites.fpga.xrt.folder import TRACE_OF, read_folder
from benchlab.suites.fpga.xrt.model import XrtProfile
from benchlab.suites.site import Site
from benchlab.targets.scripts import script_source
from benchlab.text import log_lines

PatternFiles = dict[Hashable, dict[int, Path]]
"""A run's pattern files, by what they were drawn for and then by the round's seed.

The user's generator takes no seed, so the two sides of an A/B round must share its output.
"""

_GATHER_PROFILE = (
    "mkdir .kept && for f in *.csv *.run_summary; "
    'do [ -L "$f" ] || [ ! -f "$f" ] || mv "./$f" .kept; done'
)
"""Only these files are fetched: an emulator leaves gigabytes beside them."""


@dataclass(frozen=True)
class FolderSetup:
    """What goes into each sample's folder before the host program runs there."""

    script: str
    has_emulation_config: bool
    ini_origin: str
    """Which xrt.ini is used, for messages."""


@dataclass(frozen=True, kw_only=True)
class CardLaunch(Launch):
    project: layout.Project
    needed: Mapping[str, str]
    """The files of all cases, each with the advice if it is missing."""
    companions: Sequence[str]
    """Files to link into the sample's folder. Of two with one name, the first counts."""
    seeded_patterns: bool
    pattern_files: PatternFiles
    text: str
    query: inputs.Query

    def prepare(self, site: Site) -> Mapping[str, Measurement]:
        self._setup(site)
        text, _ = self._staged_text_and_index(site)
        if self.seeded_patterns:
            worker.index_of(site, [text])
        return {}

    def measure(self, site: Site, seed: int) -> Iterator[Result]:
        setup = self._setup(site)
        folder = site.folder("sample", clean=True)
        site.shell(f"cd {shlex.quote(folder)} && {setup.script}")
        self._supply_patterns(site, folder, seed)
        profile_folder = self._run_host_program(site, folder, setup)
        profile = self._read_profile(site, profile_folder, setup)
        result = result_of(profile, self.query.count)
        unreliable = result.details.get("energy_unreliable")
        if unreliable:
            site.warn(f"The energy figures are unreliable. {unreliable}")
        elif result.metrics and profile.flow == "hw" and "energy" not in result.metrics:
            site.warn(
                "There is no energy figure: it needs a power file and a trace. "
                f"Check {setup.ini_origin}."
            )
        yield result

    def _setup(self, site: Site) -> FolderSetup:
        return site.once("folder setup", lambda: self._make_setup(site))

    def _make_setup(self, site: Site) -> FolderSetup:
        inputs.require_on_target(site, self.needed)
        files: dict[str, str] = {}
        for location in existing(self.companions, site, test="-e"):
            files.setdefault(posixpath.basename(location), location)
        steps = [
            shlex.join(["ln", "-s", site.stage(location), f"./{name}"])
            for name, location in files.items()
        ]
        version = _xrt_version(site)
        origin = next((files[name] for name in layout.INI_NAMES if name in files), None)
        if not origin:
            name, text = ini.ini_for(version)
            steps.append(f"printf %s {shlex.quote(text)} >{name}")
            release = f"XRT {version}" if version else "any release"
            origin = f"benchlab's {name} for {release}"
        site.record(xrt_version=version, xrt_ini=origin)
        return FolderSetup(" && ".join(steps), layout.EMULATION_CONFIG in files, origin)

    def _staged_text_and_index(self, site: Site) -> list[str]:
        locations = self.text, f"{self.text}.fm"
        return site.once(self.text, lambda: [inputs.stage_data(site, each) for each in locations])

    def _supply_patterns(self, site: Site, folder: str, seed: int) -> None:
        """Put `test.txt` into the sample's folder, and keep a copy among the logs."""
        key = self.project.generator, self.seeded_patterns, self.text, self.query
        by_seed = self.pattern_files.setdefault(key, {})
        previous = next(reversed(by_seed.values()), None)
        remote = f"{folder}/test.txt"
        copy = site.log(f"{site.sample}.test.txt")
        if self.seeded_patterns:
            text, _ = self._staged_text_and_index(site)
            flags = self.query.flags(seed)
            worker.run(site, "patterns", worker.index_of(site, [text]), *flags, f"--out={remote}")
            _fetch_patterns(site, remote, copy)
        elif seed in by_seed:
            site.put({remote: by_seed[seed]})
            _fetch_patterns(site, remote, copy)
        elif not site.dry and previous and previous != copy:
            self._generate_other_than(site, folder, copy, previous.read_bytes())
        else:
            self._generate(site, folder, copy)
        by_seed[seed] = copy

    def _generate_other_than(self, site: Site, folder: str, copy: Path, previous: bytes) -> None:
        """The original's generator seeds itself from the clock's second."""
        if self._generate(site, folder, copy) != previous:
            return
        site.shell("sleep 1")
        if self._generate(site, folder, copy) == previous:
            site.warn("The generator gave the same patterns in two repeats. Try --seeded-patterns.")

    def _generate(self, site: Site, folder: str, copy: Path) -> bytes:
        remote = f"{folder}/test.txt"
        numbers = map(str, (self.query.count, self.query.length, self.query.maxmatches))
        generator = site.stage(self.project.generator)
        argv = [generator, *self._staged_text_and_index(site), remote, *numbers]
        outcome = site.run(argv, stage="generate", cwd=folder, check=False)
        if outcome.timed_out:
            advice = "It never ends if every pattern occurs more than --maxmatches times."
            raise Failure(f"The generator was killed at its deadline. {advice}", timed_out=True)
        site.check(outcome)
        return _fetch_patterns(site, remote, copy)

    def _run_host_program(self, site: Site, folder: str, setup: FolderSetup) -> Path:
        """Return the local folder with XRT's files. They are fetched even if the program fails."""
        project = self.project
        env = {"XCL_EMULATION_MODE": None if project.target == "hw" else project.target}
        if setup.has_emulation_config:
            env["EMCONFIG_PATH"] = folder
        _, index = self._staged_text_and_index(site)
        argv = [
            site.stage(project.host_program),
            index,
            site.stage(project.xclbin),
            f"{folder}/test.txt",
            str(project.ndrange),
            str(project.localsize),
        ]
        outcome = site.run(argv, env=env, cwd=folder, check=False)
        if site.dry:
            raise Failure("A dry run has no profile.")
        local = site.log(site.sample + KEPT_PROFILE)
        shutil.rmtree(local, ignore_errors=True)  # An interrupted attempt may have left it.
        site.shell(f"cd {shlex.quote(folder)} && {_GATHER_PROFILE}")
        site.get(f"{folder}/.kept", local)
        site.check(outcome)
        return local

    def _read_profile(self, site: Site, folder: Path, setup: FolderSetup) -> XrtProfile:
        try:
            profile = read_folder(folder)
        except BadInput as error:
            raise Failure(str(error), stage="profile") from error
        if not TRACE_OF.keys() & profile.files:
            advice = f"Check that {setup.ini_origin} turns profiling on in this release of XRT."
            raise Failure(f"The host program left no profile summary. {advice}", stage="profile")
        target = self.project.target
        profile.flow = profile.flow or target
        if profile.flow != target:
            mismatch = f"The profile is of a {profile.flow} run, but --target is {target}."
            if target == "hw":
                raise Failure(f"{mismatch} Is the xclbin built for hardware?", stage="profile")
            site.warn(mismatch)
        for note in profile.notes:
            site.warn(note)
        if profile.kernel_time_warning:
            site.warn(profile.kernel_time_warning)
        return profile


def _xrt_version(site: Site) -> str | None:
    probe = site.run(
        ["sh", "-c", script_source("xrt-version")], stage="xrt", timeout=60, check=False
    )
    return next(filter(None, map(ini.version_in, log_lines(probe.stdout))), None)


def _fetch_patterns(site: Site, remote: str, copy: Path) -> bytes:
    if site.dry:
        return b""
    with suppress(FileNotFoundError):
        site.get(remote, copy)
        if copy.stat().st_size:
            return copy.read_bytes()
    raise Failure("The generator ended without writing patterns.")


def make_plan(options: FpgaOptions, pattern_files: PatternFiles) -> Plan:
    if not options.files:
        raise BadInput(
            "A card searches your own texts and their .fm files. Name them with -d DIR and -f FILE."
        )
    if on_target(options.legacy_results or ""):
        raise BadInput("--legacy-results takes a folder on this machine.")
    project = layout.find_project(options)
    needed = _needed_files(options, project)
    if not options.dry_run:
        inputs.require_local(needed)
    companions = [*options.companions, *layout.usual_companions(project)]
    params = {"kernel": project.kernel, "device": DEVICE_OF_FLOW[project.target]}
    launches = [
        CardLaunch(
            name=name,
            params={"length": query.length, **params},
            project=project,
            needed=needed,
            companions=companions,
            seeded_patterns=options.seeded_patterns,
            pattern_files=pattern_files,
            text=text,
            query=query,
            region=Region("the kernel on the card"),
        )
        for name, text in inputs.texts(options)
        for query in inputs.queries(options)
    ]
    return Plan(launches, inputs=[*needed, *companions], warnings=list(_warnings(options)))


def _needed_files(options: FpgaOptions, project: layout.Project) -> dict[str, str]:
    needed = {
        project.host_program: (
            "Run in the folder of the host program, or name it with --host-program."
        ),
        project.xclbin: "Build it for this --target, or name it with --xclbin.",
    }
    for companion in options.companions:
        needed[companion] = "Check --companions."
    if not options.seeded_patterns:
        needed[project.generator] = (
            "Name the generator with --generator, or use ours with --seeded-patterns."
        )
    for _, text in inputs.texts(options):
        needed[text] = "-d and -f name the texts."
        needed[f"{text}.fm"] = "fpga.index makes it from the text."
    return needed


def _warnings(options: FpgaOptions) -> Iterator[str]:
    if options.kernel in ("memory", "final") and max(options.lengths) > 8:
        yield (
            f"The original's kernel '{options.kernel}' takes patterns of at most 8 bytes, "
            "and does not check."
        )
    if options.device != "auto" or options.opencl_source:
        yield "--device and --opencl-source have no effect on a card or its emulator."
