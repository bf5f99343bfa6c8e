/* Each program here has two unchanging functions, and `minor`, which WORK and HEAP make larger. */
#include <stdlib.h>
#include <string.h>

static volatile unsigned long sink;
static char *volatile kept;

__attribute__((noinline)) void major(void) {
  for (long step = 0; step < 30000000; step++) sink = sink * 31 + step;
}

__attribute__((noinline)) void table(void) {
  for (int block = 0; block < 2000; block++) kept = memset(malloc(10000), 1, 10000);
}

__attribute__((noinline)) void minor(long work, long heap) {
  for (long step = 0; step < 1000000 * work; step++) sink = sink * 33 + step;
  for (int block = 0; block < 100 * heap; block++) kept = memset(malloc(10000), 1, 10000);
}

int main(void) {
  major();
  table();
  minor(atol(getenv("WORK")), atol(getenv("HEAP")));
}
