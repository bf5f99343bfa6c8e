"""Each harness's benchmark `work`, whose timed part has STEPS steps and its set-up SET_UP."""

import shlex
import shutil
import sys

from tests.suites.harnesses.builds import PROGRAMS, command

GO = """package work
import ("os"; "strconv"; "testing")
var sink int
func spin(name string) {
    steps, _ := strconv.Atoi(os.Getenv(name))
    for step := 0; step < steps; step++ { sink += step }
}
func BenchmarkAll(b *testing.B) {
    b.Run("work", func(b *testing.B) {
        for i := 0; i < b.N; i++ { spin("SET_UP") }
        b.ResetTimer()
        for i := 0; i < b.N; i++ { spin("STEPS") }
    })
    for i := 0; i < 1000; i++ { spin("SET_UP") }
}
"""


def task(harness, folder):
    """Put the benchmark into a folder, and return the words of its `bench.cmd`."""
    (folder / "benchmarks").mkdir(exist_ok=True)
    shutil.copy(PROGRAMS / "counted.py", folder / "benchmarks")
    shutil.copy(PROGRAMS / "asv/asv.conf.json", folder)
    (folder / "benchmarks/__init__.py").touch()
    (folder / "go.mod").write_text("module work\ngo 1.19\n")
    (folder / "work_test.go").write_text(GO)
    words = {
        "go": lambda: ["go", "test", "."],
        "google": lambda: command("counted"),
        "criterion": lambda: command("criterion"),
        "pytest": lambda: [*command("pytest")[:-1], "benchmarks/counted.py"],
        "pyperf": lambda: [sys.executable, "benchmarks/counted.py"],
        "asv": lambda: [sys.executable, "-m", "asv", "run"],
    }[harness]()
    if harness == "pytest":
        shutil.copy(command("pytest")[-1].replace("bench_codec", "conftest"), folder)
    return ["bench.cmd", shlex.join(words), f"--harness={harness}", "--filter=*work"]
