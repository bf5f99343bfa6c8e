/* Stands in for a timed loop with fixed iterations, between two calls of the VM's marker.
   The arguments are the iterations and the work of each. Start-up does work of its own. */
#include <stdlib.h>

static volatile long sink;

__attribute__((noinline)) void StdGetReservedHeapSize(void) { sink++; }

int main(int argc, char **argv) {
    long steps = atol(argv[1]) * atol(argv[2]);
    for (long i = 0; i < 3000000; i++) sink++;
    StdGetReservedHeapSize();
    for (long i = 0; i < steps; i++) sink++;
    StdGetReservedHeapSize();
    return 0;
}
