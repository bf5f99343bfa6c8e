#include <benchmark/benchmark.h>

#include <cstdlib>

static volatile unsigned long sink;

static void spin(long steps) {
  for (long step = 0; step < steps; step++) sink = sink * 31 + step;
}

static void work(benchmark::State& state) {
  long steps = atol(getenv("STEPS")), set_up = atol(getenv("SET_UP"));
  for (auto _ : state) {
    state.PauseTiming();
    spin(set_up);
    state.ResumeTiming();
    spin(steps);
  }
}
BENCHMARK(work);

BENCHMARK_MAIN();
