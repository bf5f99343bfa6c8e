/* A program with the outline of Bolt's: untimed work, and a timed loop between two reads of the
   clock. KERNEL and REFERENCE in the environment are the steps of each part.

   `test_mmm M K N` has two cases, of which the second has twice the kernel's steps.
   `benchmark ... -l LOOPS` has one. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>

static volatile unsigned long sink;

__attribute__((noinline)) void kernel(long steps) {
  for (long step = 0; step < steps; step++) sink = sink * 31 + step;
}

__attribute__((noinline)) void reference(long steps) {
  for (long step = 0; step < steps; step++) sink = sink * 33 + step;
}

static double now_ms(void) {
#ifdef NO_CLOCK
  static double ticks;
  return ticks += 6;
#else
  struct timeval now;
  gettimeofday(&now, NULL);
  return now.tv_sec * 1e3 + now.tv_usec / 1e3;
#endif
}

static double mean_ms(long steps, long loops) {
  reference(atol(getenv("REFERENCE")));
  kernel(steps);
  double start = now_ms();
  for (long loop = 0; loop < loops; loop++) kernel(steps);
  return (now_ms() - start) / loops;
}

int main(int count, char **words) {
  long steps = atol(getenv("KERNEL"));
  if (strstr(words[0], "/benchmark")) {
    printf("run avg_time:%fms/data\n", mean_ms(steps, atol(words[count - 1])));
    return 0;
  }
  for (int times = 1; times <= 2; times++) {
    double ms = mean_ms(times * steps, 6);
    printf("32bit, MatrixMultiply, N(%s %s)+%c(%s %s)=(%s %s),\tTIME %fms,\tGFLOPS 1.0\n", words[1],
           words[2], "NT"[times - 1], words[2], words[3], words[1], words[3], ms);
  }
  return 0;
}
