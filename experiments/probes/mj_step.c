/* Prints the seconds that bare mj_step takes for one control step of a robot:
 *     mj_step MODEL KEYFRAME FRAMES STEPS LOWEST_Z STD LOW... HIGH...
 * The controls are drawn as an untrained policy draws them. Only mj_step is timed. */
#include <math.h>
#include <mujoco/mujoco.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

int main(int argc, char** argv) {
  mjModel* model = argc > 7 ? mj_loadXML(argv[1], NULL, NULL, 0) : NULL;
  if (!model || argc != 7 + 2 * model->nu) return 2;
  const int key = mj_name2id(model, mjOBJ_KEY, argv[2]);
  const int frames = atoi(argv[3]), steps = atoi(argv[4]);
  const double lowest_z = atof(argv[5]), std = atof(argv[6]);
  mjData* data = mj_makeData(model);
  mj_resetDataKeyframe(model, data, key);
  double seconds = 0;
  for (int step = 0; step < steps; ++step) {
    for (int i = 0; i < model->nu; ++i) {
      const double low = atof(argv[7 + i]), high = atof(argv[7 + model->nu + i]);
      const double unit = mju_clip(std * mju_standardNormal(NULL), -1, 1);
      data->ctrl[i] = (low + high) / 2 + unit * (high - low) / 2;
    }
    const double start = now();
    for (int frame = 0; frame < frames; ++frame) mj_step(model, data);
    seconds += now() - start;
    const double up = 1 - 2 * (pow(data->qpos[4], 2) + pow(data->qpos[5], 2));
    if (up < 0.5 || data->qpos[2] < lowest_z) mj_resetDataKeyframe(model, data, key);
  }
  printf("%g\n", seconds / steps);
}
