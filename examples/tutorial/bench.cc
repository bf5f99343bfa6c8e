#include <benchmark/benchmark.h>

#include <string>

long count_words(const std::string &text);
unsigned long hash_text(const std::string &text);

static void BM_index(benchmark::State &state) {
  std::string text;
  while (text.size() < 10000) text += "the quick brown fox ";
  for (auto _ : state) benchmark::DoNotOptimize(count_words(text) + hash_text(text));
}
BENCHMARK(BM_index);
