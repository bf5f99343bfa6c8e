// As work.c, with names that the linker mangles.
#include <cstdlib>

static volatile unsigned long sink;

namespace codec {
template <int Factor> struct Reader {
  __attribute__((noinline)) void next(long steps) const {
    for (long step = 0; step < steps; step++) sink = sink * Factor + step;
  }
};
}  // namespace codec

int main(int, char **words) {
  codec::Reader<31>().next(ENCODE_STEPS);
  codec::Reader<33>().next(1000 * std::atol(words[1]));
}
