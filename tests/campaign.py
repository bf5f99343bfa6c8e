"""Seeded faults against real daemons. CI injects a few, and benchmarks/faults.py a thousand."""

import random
import time
from collections import Counter
from contextlib import contextmanager
from pathlib import Path

from tests.rigs.disk import fill, mounted
from tests.support import sampled, samples, wait_until

SLEEP = 0.1
CASES = 3
REPEATS = 12
FAULTS = (
    "kill_benchlab",
    "cut_link",
    "kill_daemon",
    "freeze_daemon",
    "fill_disk",
    "escape_child",
    "change_input",
)

SUITE = f"""
files = ["work.sh"]
setup = "touch prepared"
[[cases]]
name = "case-{{n}}"
command = "sh work.sh {{notes}}"
matrix.n = {list(range(CASES))}
metrics.version.pattern = 'version (\\d+)'
metrics.id.pattern = 'id (\\d+)'
[vars]
notes = ""
"""

# Each launch has a random id, and notes on another disk when it begins and ends. The id is printed
# across the end of a page, so a full disk cuts it in two. On request, a launch starts a daemon that
# keeps noting that it is alive.
WORK = f"""
[ -f prepared ] || exit 9
id=$(echo $(od -An -N4 -tu4 /dev/urandom))
echo "begin $id" >>"$1"
if rm "$1.escape" 2>/dev/null; then
    loop='while :; do echo "alive $0" >>"$1"; sleep 0.02; done'
    (env -i "PATH=$PATH" setsid sh -c "$loop" "$id" "$1" &)
    until grep -q "alive $id" "$1"; do sleep 0.01; done
fi
printf '%-4089s\\n' "version 1"
sleep {SLEEP}
echo "id $id"
echo "end $id" >>"$1"
"""


class Campaign:
    """`there` is a folder on the machine that outlives runs, and `here` is its path on the host.

    Its subfolder `disk` is a small file system for the work folders and the cache.
    """

    def __init__(self, user, machine, there, here, seed):
        self.user = user
        self.machine = machine
        self.there = there
        self.here = Path(here)
        self.random = random.Random(seed)
        self.tally = Counter()
        table = (
            f'on = "{machine.on}"\nworkdir = "{there}/disk"\ncache = "{there}/disk"\nsilence = 3'
        )
        lab = user.write("lab.toml", f"[targets.rig]\n{table}")
        self.env = {"BENCHLAB_LAB": lab, "BENCHLAB_LEASES": f"{there}/leases"}
        user.write("suite.toml", SUITE)
        user.write("work.sh", WORK)

    def survive(self, count):
        """Inject this many faults, equally many of each kind, into as many runs as that takes."""
        self.plan = [FAULTS[index % len(FAULTS)] for index in range(count)]
        self.random.shuffle(self.plan)
        while self.plan:
            self.tally["runs"] += 1
            self.folder = self.user.folder / f"run{self.tally['runs']}"
            self._one_run()
            print(f"{count - len(self.plan)} of {count} faults:", dict(self.tally), flush=True)
        return self.tally

    def kill_benchlab(self):
        self.process.kill()
        self.process.wait()

    def cut_link(self):
        self.machine.link.cut()

    def kill_daemon(self):
        self.machine.kill()
        time.sleep(self.random.uniform(0, 1))
        self.machine.restart()

    def freeze_daemon(self):
        self.machine.freeze()
        # Some freezes end within the limit of silence, and some do not.
        time.sleep(self.random.uniform(1, 6))
        self.machine.thaw()

    def fill_disk(self):
        """The disk stays full until benchlab has stopped."""
        wait_until(lambda: fill(self.here / "disk") and self._has_ended(), "the run to stop", 200)
        (self.here / "disk" / "filler").unlink()

    def escape_child(self):
        request = self.here / f"{self.folder.name}.escape"
        request.touch()
        wait_until(lambda: not request.exists() or self._has_ended(), "the next launch", 200)
        if request.exists():  # The run ended first, so this fault is still to come.
            request.unlink()
            self.tally["escape_child"] -= 1
            self.plan.append("escape_child")

    def change_input(self):
        """Edit the workload, make benchlab send it again, and undo that once the run stops."""
        self._write_workload(WORK.replace("version 1", "version 2"))
        if self.random.random() < 0.5:
            self.kill_benchlab()
            self.user("bench.resume", self.folder, env=self.env, status=2)
        else:
            self.cut_link()
            self.process.wait(300)
        self._write_workload(WORK)

    def _write_workload(self, text):
        self.user.write("work.new", text).replace(self.user.folder / "work.sh")

    def _one_run(self):
        notes = f"{self.there}/{self.folder.name}"
        flags = ["--on=rig", "--warmup=0", f"--repeats={REPEATS}", f"--set=notes={notes}"]
        self.process = self.user.start(
            "bench.run", "suite.toml", "--out", self.folder, *flags, env=self.env
        )
        wait_until((self.folder / "run.json").exists, "the run to begin")
        seen = []
        faults = 0
        resumes = 0
        while True:
            if self.random.random() < 0.7:  # The other faults fall into connecting and recovering.
                self._wait_for_sample(len(seen))
            time.sleep(self.random.uniform(0, 0.6))
            assert sampled(self.folder)[: len(seen)] == seen, "a sample was lost or changed"
            seen = sampled(self.folder)
            if not self.plan:
                self.process.wait(300)
            elif not self._has_ended():
                fault = self.plan.pop()
                self.tally[fault] += 1
                faults += 1
                getattr(self, fault)()
            if not self._has_ended():
                continue
            output = "".join(self.process.communicate())
            refused_change = self.process.returncode == 2 and "has changed" in output
            assert self.process.returncode in (0, 3, -9) or refused_change, output
            if refused_change and not self.folder.exists():  # A refused new run is not kept.
                assert not seen, "a run with samples was discarded"
                self.tally["refused runs"] += 1
                return None
            if self.user.record(self.folder)["status"] != "unfinished":
                return self._check(seen, faults, output)
            resumes += 1
            assert resumes <= faults, f"the run stopped more often than it met a fault\n{output}"
            self.tally["resumes"] += 1
            self.process = self.user.start("bench.resume", self.folder, env=self.env)

    def _wait_for_sample(self, count):
        def has_new_sample():  # Parsing the journal at each poll would take a whole CPU.
            return (self.folder / "journal.jsonl").read_bytes().count(b'"event":"sample"') > count

        wait_until(lambda: self._has_ended() or has_new_sample(), "a sample", 200)

    def _has_ended(self):
        return self.process.poll() is not None

    def _check(self, seen, faults, output):
        record = self.user.record(self.folder)
        assert record["status"] == "passed", output
        stored = [value for case in record["cases"] for value in samples(case, "id")]
        finished = self._check_notes()
        journalled = {event["results"][0]["metrics"]["id"][0] for event in seen}
        assert journalled <= set(stored), "a sample was lost"
        assert len(set(stored)) == len(stored) == CASES * REPEATS, "a sample is doubled or missing"
        assert set(stored) <= finished, "a cut-off sample was stored"
        assert len(finished) - len(stored) <= faults, "more than one sample a fault was repeated"
        for case in record["cases"]:
            assert case["metrics"]["wall_time"]["rounds"] == list(range(REPEATS))
            assert min(samples(case)) >= SLEEP
            assert set(samples(case, "version")) == {1}, "samples of two inputs were mixed"
        self._check_leases(output)
        wait_until(lambda: not self.machine.processes(), "the target's processes to end", 20)
        disk = self.here / "disk"
        assert not list(disk.glob(f"benchlab-{record['id']}*")), "the work folder was left"
        assert not list(disk.glob("benchlab-cache-*/incoming-*")), "an upload was left"
        self.tally.update(samples=len(stored), reconnects=len(record.get("retries", ())))

    def _check_leases(self, output):
        """A run that loses its link at the very end cannot reconnect while the disk is full."""
        for lease in self.here.glob("*leases/*.lease"):
            warned = "may not be as it was found. Cannot make a work folder" in output
            assert warned, f"a lease was left\n{output}"
            self.tally["leases left to expire, with a warning"] += 1
            lease.unlink()

    def _check_notes(self):
        """Check that no daemon ran beside a later launch. Returns the launches that ended."""
        finished = set()
        current = None
        for line in (self.here / self.folder.name).read_text().splitlines():
            event, launch = line.split()
            if event == "begin":
                current = launch
            elif event == "end":
                finished.add(int(launch))
            else:
                assert launch == current, "a daemon ran beside a later launch"
        return finished


@contextmanager
def against(user, request, rig, seed):
    """A campaign against the rig `sshd` or `adbd`."""
    machine = request.getfixturevalue(rig)
    there = machine.tmp if rig == "sshd" else "/data/local/tmp"
    here = machine.tmp if rig == "sshd" else machine.path(there)
    machine.power_off()
    with mounted(here / "disk", "size=1m"):
        machine.boot()
        if rig == "adbd":
            machine.adb("disconnect", machine.serial)
            machine.plug_in()
        yield Campaign(user, machine, there, here, seed)
