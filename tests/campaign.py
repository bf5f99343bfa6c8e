"""A seeded campaign of faults against real daemons. CI runs a short one, and benchmarks/faults.py a long one."""

import random
import time
from collections import Counter
from pathlib import Path

from tests.support import sampled, samples, wait_until

SLEEP, CASES, REPEATS = 0.1, 3, 12
FAULTS = ("kill harness", "cut link", "kill daemon", "freeze daemon")

# Each launch has an id of its own, and notes on the target that it reached its end.
SUITE = f"""
files = ["work.sh"]
setup = "touch prepared"
[[cases]]
name = "case-{{n}}"
command = "sh work.sh {{notes}}"
matrix.n = {list(range(CASES))}
metrics.id.pattern = 'id (\\d+)'
[vars]
notes = ""
"""
WORK = f"""
[ -f prepared ] || exit 9
id=$(echo $(od -An -N4 -tu4 /dev/urandom))
echo "id $id"
sleep {SLEEP}
echo "$id" >>"$1"
"""


class Campaign:
    """`there` is a folder on the machine that outlives runs, and `here` is the same folder on the host."""

    def __init__(self, user, machine, there, here, seed):
        self.user, self.machine, self.there, self.here = user, machine, there, Path(here)
        self.dice = random.Random(seed)
        self.tally = Counter()
        lab = user.write("lab.toml", f'[targets.rig]\non = "{machine.on}"\nsilence = 3')
        self.env = {"BENCHLAB_LAB": lab, "BENCHLAB_LEASES": f"{there}/leases"}
        user.write("suite.toml", SUITE)
        user.write("work.sh", WORK)

    def survive(self, count):
        """Inject this many faults, of each kind in turn but in a seeded order, into as many runs as that takes."""
        plan = [FAULTS[index % len(FAULTS)] for index in range(count)]
        self.dice.shuffle(plan)
        while plan:
            self.tally["runs"] += 1
            self._one_run(self.user.folder / f"run{self.tally['runs']}", plan)
        return self.tally

    def _one_run(self, folder, plan):
        flags = [
            "--on=rig",
            "--warmup=0",
            f"--repeats={REPEATS}",
            f"--set=notes={self.there}/{folder.name}",
        ]
        self.process = self.user.start(
            "bench.run", "suite.toml", "--out", folder, *flags, env=self.env
        )
        wait_until((folder / "run.json").exists, "the run to begin")
        seen, faults, resumes = [], 0, 0
        while True:
            if self.dice.random() < 0.7:  # The other faults fall into connecting and recovering.
                self._wait_for_sample(folder, len(seen))
            time.sleep(self.dice.uniform(0, 0.6))
            assert sampled(folder)[: len(seen)] == seen, "a finished sample was lost or changed"
            seen = sampled(folder)
            if plan and not self._has_ended():
                self._inject(plan.pop())
                faults += 1
            elif not plan:
                self.process.wait(300)
            if self._has_ended():
                out, err = self.process.communicate()
                assert self.process.returncode in (0, 3, -9), out + err
                if self.user.record(folder)["status"] != "unfinished":
                    return self._check(folder, seen, faults, out + err)
                resumes += 1
                assert resumes <= faults, (
                    f"the run stopped more often than it met a fault\n{out}{err}"
                )
                self.tally["resumes"] += 1
                self.process = self.user.start("bench.resume", folder, env=self.env)

    def _wait_for_sample(self, folder, count):
        wait_until(lambda: len(sampled(folder)) > count or self._has_ended(), "a sample", 200)

    def _has_ended(self):
        return self.process.poll() is not None

    def _inject(self, fault):
        self.tally[fault] += 1
        if fault == "kill harness":
            self.process.kill()
            self.process.wait()
        elif fault == "cut link":
            self.machine.link.cut()
        elif fault == "kill daemon":
            self.machine.kill()
            time.sleep(self.dice.uniform(0, 1))
            self.machine.restart()
        else:
            self.machine.freeze()
            time.sleep(
                self.dice.uniform(1, 6)
            )  # Some freezes pass within the limit of silence, and some do not.
            self.machine.thaw()

    def _check(self, folder, seen, faults, output):
        record = self.user.record(folder)
        assert record["status"] == "passed", output
        stored = [value for case in record["cases"] for value in samples(case, "id")]
        finished = list(map(int, (self.here / folder.name).read_text().split()))
        assert {event["results"][0]["metrics"]["id"][0] for event in seen} <= set(stored), (
            "a sample was lost"
        )
        assert len(set(stored)) == len(stored) == CASES * REPEATS, (
            "a sample was doubled or is missing"
        )
        assert set(stored) <= set(finished), "a cut-off sample was stored"
        assert len(finished) - len(stored) <= faults, (
            "more was measured again than was under way at the faults"
        )
        for case in record["cases"]:
            assert case["metrics"]["wall_time"]["rounds"] == list(range(REPEATS))
            assert min(samples(case)) >= SLEEP
        assert not list(self.here.glob("leases/*.lease")), f"a lease was left\n{output}"
        wait_until(lambda: not self.machine.processes(), "the target's processes to end", 20)
        assert not list(self.here.glob(f"benchlab-{record['id']}*")), "the work folder was left"
        self.tally.update(samples=len(stored), reconnects=len(record.get("retries", ())))


def on_sshd(user, sshd, seed):
    return Campaign(user, sshd, sshd.tmp, sshd.tmp, seed)


def on_adbd(user, adbd, seed):
    return Campaign(user, adbd, "/data/local/tmp", adbd.path("/data/local/tmp"), seed)
