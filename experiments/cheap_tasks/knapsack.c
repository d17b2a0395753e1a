/* Masked. Pack items of random weights and values, one a step, until no other fits. */
#include <rltrain/env.h>

#include "random.h"

enum { ITEMS = 10 };

struct task {
  uint64_t random;
  float weights[ITEMS], values[ITEMS], room;
  int is_packed[ITEMS];
};

static const struct rltrain_spaces spaces = {
    &(const struct rltrain_part){.rank = 1, .shape = {2 * ITEMS + 1}}, 1,
    &(const struct rltrain_part){
        .type = RLTRAIN_CHOICE, .low = (const float[]){0}, .high = (const float[]){ITEMS - 1}},
    1, .has_action_mask = 1};

static int fits(const struct task* sack, int item) {
  return !sack->is_packed[item] && sack->weights[item] <= sack->room;
}

static void start(struct task* sack) {
  sack->room = 2;
  for (int item = 0; item < ITEMS; ++item) {
    sack->weights[item] = uniform(&sack->random, 0.1F, 1);
    sack->values[item] = uniform(&sack->random, 0, 1);
  }
}

static void advance(struct task* sack, const float* action, struct rltrain_result* result) {
  const int chosen = (int)*action;
  sack->is_packed[chosen] = 1;
  sack->room -= sack->weights[chosen];
  result->reward = sack->values[chosen];
  result->terminated = 1;
  for (int item = 0; item < ITEMS; ++item) result->terminated &= !fits(sack, item);
}

static void show(const struct task* sack, struct rltrain_result* result) {
  float* seen = result->observation[0];
  for (int item = 0; item < ITEMS; ++item) {
    const int is_open = result->action_mask[item] = (uint8_t)fits(sack, item);
    *seen++ = is_open ? sack->weights[item] : 0;
    *seen++ = is_open ? sack->values[item] : 0;
  }
  *seen = sack->room;
}

#include "plugin.h"
