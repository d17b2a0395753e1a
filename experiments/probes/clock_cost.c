/* For LD_PRELOAD: counts a program's readings of the clock. At exit it makes as many again, and
 * writes the seconds that they took to the file named by CLOCK_COST. A comparison of whole runs
 * could not tell so small a cost from noise. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static int (*read_clock)(clockid_t, struct timespec*);
static long readings;

int clock_gettime(clockid_t clock, struct timespec* time) {
  if (!read_clock) read_clock = dlsym(RTLD_NEXT, "clock_gettime");
  __atomic_add_fetch(&readings, 1, __ATOMIC_RELAXED);
  return read_clock(clock, time);
}

__attribute__((destructor)) static void report(void) {
  struct timespec start, end;
  clock_gettime(CLOCK_MONOTONIC, &start);
  for (long i = 0; i < readings; ++i) read_clock(CLOCK_MONOTONIC, &end);
  FILE* file = fopen(getenv("CLOCK_COST"), "w");
  fprintf(file, "%f\n",
          (double)(end.tv_sec - start.tv_sec) + 1e-9 * (double)(end.tv_nsec - start.tv_nsec));
  fclose(file);
}
