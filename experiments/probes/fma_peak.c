/* Prints one core's peak rate of float32 multiply-adds, in GFLOP/s. Build it with -march=native. */
#include <stdio.h>
#include <time.h>

#ifdef __AVX512F__
enum { bytes = 64 };
#elif defined(__AVX__)
enum { bytes = 32 };
#else
enum { bytes = 16 };
#endif
typedef float vector __attribute__((vector_size(bytes)));

/* More independent chains than any core's latency times its number of multipliers. */
enum { chains = 12, rounds = 20000000 };

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

int main(void) {
  volatile float unknown = 0.5F;
  const vector half = (vector){0} + unknown;
  vector sums[chains];
  for (int i = 0; i < chains; ++i) sums[i] = half + (float)i;

  const double start = now();
  for (int round = 0; round < rounds; ++round) {
#pragma GCC unroll 12
    for (int i = 0; i < chains; ++i) sums[i] = sums[i] * half + half;
  }
  for (int i = 0; i < chains; ++i) {
    for (int lane = 0; lane < bytes / 4; ++lane) unknown += sums[i][lane];
  }
  printf("%f\n", 2.0 * bytes / 4 * chains * rounds / (now() - start) / 1e9);
  return 0;
}
