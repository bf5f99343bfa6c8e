// Benchmarks that a short sample or a name alone would get wrong. Times are set by hand, so they are
// exact.
#include <benchmark/benchmark.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>

static double number(const char* name, double otherwise) {
  return getenv(name) ? atof(getenv(name)) : otherwise;
}

// The first use of a shared table costs 150 ms.
static void lookup(benchmark::State& state) {
  static double building = number("TABLE_SECONDS", 0.15);
  double seconds = 1e-6 * number("MICROS", 10);
  for (auto _ : state) {
    state.SetIterationTime(seconds + building);
    building = 0;
  }
}
BENCHMARK(lookup)->Arg(1)->Arg(2)->UseManualTime();
BENCHMARK(lookup)->Name("cold")->Iterations(1)->UseManualTime();

static bool has_scanned;

namespace small {
static void scan(benchmark::State& state) {
  has_scanned = true;
  double seconds = 1e-6 * number("MICROS", 10);
  for (auto _ : state) state.SetIterationTime(seconds);
}
BENCHMARK(scan)->UseManualTime();
}  // namespace small

namespace large {
static void scan(benchmark::State& state) {
  for (auto _ : state) state.SetIterationTime(1e-3);
}
BENCHMARK(scan)->UseManualTime();
}  // namespace large

int main(int argc, char** argv) {
  printf("process %d\nloading...", getpid());
  fflush(stdout);
  benchmark::Initialize(&argc, argv);
  benchmark::RunSpecifiedBenchmarks();
  return getenv("MUST_RUN") && !has_scanned;
}
