// Each iteration sleeps, which a busy machine disturbs far less than computing.
#include <benchmark/benchmark.h>
#include <unistd.h>

#include <cstdlib>
#include <string>

static std::string variable(const char* name) { return getenv(name) ? getenv(name) : ""; }

static void encode(benchmark::State& state) {
  for (auto _ : state) usleep(state.range(0));
  state.SetBytesProcessed(state.iterations() * 1000);
  state.counters["allocations"] = 3;
}
BENCHMARK(encode)->Arg(2000)->Arg(3000)->UseRealTime();

template <class T>
static void parse(benchmark::State& state) {
  std::string fault = variable("FAULT");
  if (fault == "error") state.SkipWithError("bad input");
  if (fault == "crash") abort();
  if (fault == "exit") exit(0);
  int micros = 40 * (100 + atoi(variable("EXTRA_PERCENT").c_str()));
  for (auto _ : state) usleep(micros);
}
BENCHMARK_TEMPLATE(parse, char(*)[2])->UseRealTime()->Unit(benchmark::kMillisecond);

BENCHMARK_MAIN();
