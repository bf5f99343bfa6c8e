/* work STEPS: `encode` does the same work every time, and `parse` does STEPS thousand steps. */
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static volatile unsigned long sink;

__attribute__((noinline)) void encode(long steps) {
  for (long step = 0; step < steps; step++) sink = sink * 31 + step;
}

__attribute__((noinline)) void parse(long steps) {
  for (long step = 0; step < steps; step++) sink = sink * 33 + step;
}

int main(int count, char **words) {
  encode(ENCODE_STEPS);
  if (count > 2 && !strcmp(words[2], "fork") && fork()) return wait(0) < 0;
  parse(1000 * atol(words[1]));
  return 0;
}
