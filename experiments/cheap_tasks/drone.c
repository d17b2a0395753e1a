/* Continuous. Two rotors fly a drone in a plane to the origin. Each of 200 steps earns up to 1, the
 * more the nearer it is. Leaving the room ends the episode. */
#include <math.h>
#include <rltrain/env.h>

#include "random.h"

enum { STEPS = 200 };

struct task {
  uint64_t random;
  float x, y, tilt, speed_x, speed_y, spin;
  int steps;
};

static const struct rltrain_spaces spaces = {
    &(const struct rltrain_part){.rank = 1, .shape = {7}}, 1,
    &(const struct rltrain_part){
        .rank = 1, .shape = {2}, .low = (const float[]){0, 0}, .high = (const float[]){10, 10}},
    1};

static void start(struct task* drone) {
  drone->x = uniform(&drone->random, -3, 3);
  drone->y = uniform(&drone->random, -3, 3);
  drone->tilt = uniform(&drone->random, -0.5F, 0.5F);
}

static void advance(struct task* drone, const float* thrust, struct rltrain_result* result) {
  const float dt = 0.04F, gravity = 9.8F, lift = thrust[0] + thrust[1];
  drone->spin += dt * (2 * (thrust[1] - thrust[0]) - 0.5F * drone->spin);
  drone->speed_x -= dt * lift * sinf(drone->tilt);
  drone->speed_y += dt * (lift * cosf(drone->tilt) - gravity);
  drone->tilt += dt * drone->spin;
  drone->x += dt * drone->speed_x;
  drone->y += dt * drone->speed_y;
  result->reward = 1 / (1 + hypotf(drone->x, drone->y));
  result->terminated = fabsf(drone->x) > 5 || fabsf(drone->y) > 5;
  result->truncated = ++drone->steps == STEPS && !result->terminated;
}

static void show(const struct task* drone, struct rltrain_result* result) {
  float* seen = result->observation[0];
  *seen++ = drone->x;
  *seen++ = drone->y;
  *seen++ = drone->speed_x;
  *seen++ = drone->speed_y;
  *seen++ = cosf(drone->tilt);
  *seen++ = sinf(drone->tilt);
  *seen = drone->spin;
}

#include "plugin.h"
