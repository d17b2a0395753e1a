/* Needs memory. A sign at the start of a corridor, seen for one step, tells which way to turn at
 * its end. The right turn earns 1. A move into a wall wastes the step. -DLENGTH=N sets the length.
 */
#include <rltrain/env.h>

#include "random.h"

#ifndef LENGTH
#define LENGTH 10
#endif

enum { FORWARD, LEFT, RIGHT };

struct task {
  uint64_t random;
  int sign, place, steps;
};

static const struct rltrain_spaces spaces = {
    &(const struct rltrain_part){.rank = 1, .shape = {3}}, 1,
    &(const struct rltrain_part){
        .type = RLTRAIN_CHOICE, .low = (const float[]){0}, .high = (const float[]){2}},
    1};

static void start(struct task* maze) { maze->sign = LEFT + below(&maze->random, 2); }

static void advance(struct task* maze, const float* action, struct rltrain_result* result) {
  const int move = (int)*action;
  if (maze->place < LENGTH) {
    maze->place += move == FORWARD;
  } else if (move != FORWARD) {
    result->terminated = 1;
    result->reward = move == maze->sign;
  }
  result->truncated = ++maze->steps == 4 * LENGTH && !result->terminated;
}

static void show(const struct task* maze, struct rltrain_result* result) {
  float* seen = result->observation[0];
  seen[0] = maze->steps == 0 && maze->sign == LEFT;
  seen[1] = maze->steps == 0 && maze->sign == RIGHT;
  seen[2] = maze->place == LENGTH;
}

#include "plugin.h"
