/* Continuous. Two motors move an arm's tip to a goal. Each of 50 steps costs the distance left, and
 * a little for the effort. */
#include <math.h>
#include <rltrain/env.h>

#include "random.h"

enum { JOINTS = 2, STEPS = 50 };

struct task {
  uint64_t random;
  float angles[JOINTS], spins[JOINTS], goal_x, goal_y;
  int steps;
};

static const struct rltrain_spaces spaces = {
    &(const struct rltrain_part){.rank = 1, .shape = {3 * JOINTS + 2}}, 1,
    &(const struct rltrain_part){.rank = 1,
                                 .shape = {JOINTS},
                                 .low = (const float[]){-1, -1},
                                 .high = (const float[]){1, 1}},
    1};

static void start(struct task* arm) {
  const float pi = acosf(-1);
  for (int i = 0; i < JOINTS; ++i) arm->angles[i] = uniform(&arm->random, -pi, pi);
  const float radius = uniform(&arm->random, 0.2F, 0.9F), bearing = uniform(&arm->random, -pi, pi);
  arm->goal_x = radius * cosf(bearing);
  arm->goal_y = radius * sinf(bearing);
}

static void advance(struct task* arm, const float* action, struct rltrain_result* result) {
  float x = 0, y = 0, heading = 0, effort = 0;
  for (int i = 0; i < JOINTS; ++i) {
    arm->spins[i] = 0.8F * arm->spins[i] + action[i];
    arm->angles[i] += 0.05F * arm->spins[i];
    heading += arm->angles[i];
    x += cosf(heading) / JOINTS;
    y += sinf(heading) / JOINTS;
    effort += action[i] * action[i];
  }
  result->reward = -hypotf(x - arm->goal_x, y - arm->goal_y) - 0.02F * effort;
  result->truncated = ++arm->steps == STEPS;
}

static void show(const struct task* arm, struct rltrain_result* result) {
  float* seen = result->observation[0];
  for (int i = 0; i < JOINTS; ++i) {
    *seen++ = cosf(arm->angles[i]);
    *seen++ = sinf(arm->angles[i]);
    *seen++ = arm->spins[i];
  }
  *seen++ = arm->goal_x;
  *seen = arm->goal_y;
}

#include "plugin.h"
