/* Steers an exported walking policy in plain MuJoCo: steer MODEL.xml FORWARD LEFT TURN */
#include <math.h>
#include <mujoco/mujoco.h>
#include <stdio.h>
#include <stdlib.h>

#include "policy.h"

/* The config's frame_skip and gait.period. */
enum { FRAMES = 4, JOINTS = POLICY_ACTION_SIZE, STEPS = 500 };
static const double period = 0.5;

static float* append(float* next, const double* values, int count) {
  while (count-- > 0) *next++ = (float)*values++;
  return next;
}

/* A vector of the world, in the base's frame. */
static void to_base(double* local, const double* vector, const mjData* data) {
  double inverse[4];
  mju_negQuat(inverse, data->qpos + 3);
  mju_rotVecQuat(local, vector, inverse);
}

int main(int argc, char** argv) {
  char error[300] = "usage: steer MODEL.xml FORWARD LEFT TURN";
  mjModel* model = argc == 5 ? mj_loadXML(argv[1], NULL, error, sizeof error) : NULL;
  if (!model) return fprintf(stderr, "%s\n", error), 2;
  const double command[3] = {atof(argv[2]), atof(argv[3]), atof(argv[4])}, down[3] = {0, 0, -1};
  mjData* data = mj_makeData(model);
  mj_resetDataKeyframe(model, data, 0);
  mj_forward(model, data);
  if (mju_norm(data->ctrl, JOINTS) == 0) mju_copy(data->ctrl, data->actuator_length, JOINTS);

  static policy_state state;
  policy_reset(&state);
  double mean[3] = {0};
  for (int step = 0; step < STEPS; ++step) {
    const double angle = 2 * mjPI * data->time / period, clock[2] = {sin(angle), cos(angle)};
    double gravity[3], velocity[3];
    to_base(gravity, down, data);

    /* In the order that policy.h lists. */
    float observation[POLICY_OBSERVATION_SIZE], action[JOINTS], *next = observation;
    next = append(next, data->qvel + 3, 3);
    next = append(next, gravity, 3);
    next = append(next, data->qpos + 7, JOINTS);
    next = append(next, data->qvel + 6, JOINTS);
    next = append(next, data->ctrl, JOINTS); /* The last action. */
    next = append(next, command, 3);
    append(next, clock, 2);

    policy_act(&state, observation, NULL, action);
    for (int i = 0; i < JOINTS; ++i) data->ctrl[i] = action[i];
    for (int frame = 0; frame < FRAMES; ++frame) mj_step(model, data);

    to_base(velocity, data->qvel, data);
    velocity[2] = data->qvel[5];
    mju_addToScl3(mean, velocity, 1.0 / STEPS);
  }
  printf("forward %.2f m/s, left %.2f m/s, turning %.2f rad/s\n", mean[0], mean[1], mean[2]);
  mj_deleteData(data);
  mj_deleteModel(model);
}
