"""The heap profile of a Go test program, read with `go tool pprof`."""

import re

from benchlab.engine.methods.base import Sample
from benchlab.engine.methods.profilers.base import (
    ALLOCATIONS,
    Frame,
    HeapProfiler,
    Profile,
    SourceLine,
    each_file,
)
from benchlab.suites.site import Site, Wrapper

_SAMPLE = re.compile(r" *(?P<objects>\d+) +(?P<bytes>\d+) +\d+ +\d+: (?P<locations>[\d ]+)")
_LOCATION = re.compile(
    r" +(?:(?P<id>\d+): 0x\w+ (?:M=\d+ )?)?(?P<name>\S.*?) "
    r"(?P<file>\S*?):(?P<line>\d+)(?::\d+)? s=.*"
)


class GoHeap(HeapProfiler):
    name = "pprof"
    probe = "go tool -n pprof"
    languages = ("go",)
    advice = "For Go's heap, put `go` on the target's PATH."
    is_exact = True

    def is_ready(self, sample: Sample) -> bool:
        """Only a test program takes the flags."""
        return sample.launch.takes_iterations and self.is_present(sample.site)

    def wrap(self, sample: Sample, stage: str, folder: str, seconds: float) -> Wrapper:
        script = 'exec "$@" -test.memprofilerate=1 "-test.memprofile=$0/$$"'
        return Wrapper(stage, ["sh", "-c", script, folder], slowdown=50)

    def read(self, site: Site, folder: str, profile: Profile) -> None:
        standard = f"{site.once('GOROOT', lambda: site.shell('go env GOROOT').strip())}/"
        samples: list[re.Match[str]] = []
        locations: dict[str, list[Frame]] = {}
        inlined: list[Frame] = []
        for line in each_file(site, folder, "go tool pprof -symbolize=none -raw"):
            if sample := _SAMPLE.fullmatch(line):
                samples.append(sample)
            elif found := _LOCATION.fullmatch(line):
                inlined = locations.setdefault(found["id"], []) if found["id"] else inlined
                source = SourceLine(found["file"], int(found["line"]))
                inlined.append(Frame(found["name"], source, source.file.startswith(standard)))
            elif line == "Mappings":
                for sample in samples:
                    stack = [it for at in sample["locations"].split() for it in locations[at]]
                    cost = sample["objects" if self.metric == ALLOCATIONS else "bytes"]
                    # The runtime and the test's own main allocate a little, and never the same.
                    if any(not it.is_runtime and it.name != "main.main" for it in stack):
                        profile.add_frames(stack[::-1], int(cost))
                samples, locations = [], {}
