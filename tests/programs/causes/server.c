/* Answers each line on a socket in its folder, after the work of work.c. With an argument, it is
   the client, which prints the requests that it got through a second, for so many seconds. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <time.h>
#include <unistd.h>

static volatile unsigned long sink;

__attribute__((noinline)) void major(void) {
  for (long step = 0; step < 900000; step++) sink = sink * 31 + step;
}

__attribute__((noinline)) void minor(long work) {
  for (long step = 0; step < 30000 * work; step++) sink = sink * 33 + step;
}

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec + time.tv_nsec / 1e9;
}

int main(int count, char **words) {
  struct sockaddr_un place = {AF_UNIX, "socket"};
  int own = socket(AF_UNIX, SOCK_STREAM, 0), requests = 0;
  char byte = 0;
  if (count > 1) {
    if (connect(own, (void *)&place, sizeof place)) return 1;
    double start = now();
    while (now() < start + atof(words[1]))
      requests += write(own, &byte, 1) == 1 && read(own, &byte, 1) == 1;
    return printf("%.2f requests\n", requests / (now() - start)) < 0;
  }
  unlink("socket");
  if (bind(own, (void *)&place, sizeof place) || listen(own, 4)) return 1;
  for (int peer; (peer = accept(own, 0, 0)) >= 0; close(peer))
    while (read(peer, &byte, 1) == 1) {
      major();
      minor(atol(getenv("WORK")));
      if (write(peer, &byte, 1) != 1) break;
    }
}
