"""`--count allocations`: the number and bytes of heap allocations, by valgrind's DHAT."""

import shlex

from benchlab.engine.measures.base import Counter, Counts, Measure
from benchlab.engine.methods import profilers, valgrind
from benchlab.engine.methods.profilers.base import ALLOCATIONS, BYTES
from benchlab.engine.methods.profilers.native import Dhat, dhat_documents
from benchlab.errors import BadInput
from benchlab.suites.base import Failure
from benchlab.suites.site import Site, Wrapper
from benchlab.targets.base import Command

_OWN_HEAPS = {"go": "Go", "java": "The JVM", "javascript": "V8"}


class HeapCounter(Counter):
    name = "valgrind"
    probe = Dhat.probe

    def __init__(self) -> None:
        self.units = {ALLOCATIONS: "", BYTES: "B"}

    def check(self, site: Site, command: Command) -> None:
        """A runtime with a heap of its own would seem to allocate the same, whatever it does."""
        programs = shlex.join(profilers.programs_of(command.argv))
        script = (
            f"cd {shlex.quote(command.cwd or '.')}; for it in {programs}; do "
            'grep -l " Go buildinf:" "$(command -v "$it")"; done 2>/dev/null; true'
        )
        is_go = site.once(script, lambda: site.shell(script))
        runtime = _OWN_HEAPS.get("go" if is_go else profilers.language_of(command.argv))
        if runtime:
            raise BadInput(
                f"--count allocations counts calls of malloc. {runtime} has a heap of its own. "
                "For a benchmark of go test, add --harness go."
            )

    def wrapper(self, stage: str, folder: str) -> Wrapper:
        return valgrind.heap_wrapper(stage, folder, "--num-callers=1")

    def read(self, site: Site, folder: str) -> Counts:
        documents = list(dhat_documents(site, folder))
        if not documents:
            raise Failure("valgrind left no result.")
        places = [place for document in documents for place in document["pps"]]
        return {ALLOCATIONS: sum(it["tbk"] for it in places), BYTES: sum(it["tb"] for it in places)}


MEASURE = Measure(
    counters=[HeapCounter()],
    advice=Dhat.advice,
    counter_detail="allocation_counter",
    threshold=0.5,
    profilers=profilers.heap_profilers(ALLOCATIONS),
)
