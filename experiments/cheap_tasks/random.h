/* A linear congruential generator, with Knuth's constants. */
#include <stdint.h>

static inline float uniform(uint64_t* state, float low, float high) {
  *state = *state * 6364136223846793005U + 1442695040888963407U;
  return low + (high - low) * (float)(*state >> 40) * 0x1p-24F;
}

static inline int below(uint64_t* state, int count) {
  return (int)(uniform(state, 0, 1) * (double)count);
}
