#include <cstdlib>
#include <vector>

static volatile unsigned long sink;
static std::vector<std::vector<char>> kept;

namespace codec {
__attribute__((noinline)) void major() {
  for (long step = 0; step < 30000000; step++) sink = sink * 31 + step;
}

__attribute__((noinline)) void table() {
  for (int block = 0; block < 2000; block++) kept.emplace_back(10000, 1);
}

__attribute__((noinline)) void minor(long work, long heap) {
  for (long step = 0; step < 1000000 * work; step++) sink = sink * 33 + step;
  for (int block = 0; block < 100 * heap; block++) kept.emplace_back(10000, 1);
}
}  // namespace codec

int main() {
  codec::major();
  codec::table();
  codec::minor(atol(getenv("WORK")), atol(getenv("HEAP")));
}
