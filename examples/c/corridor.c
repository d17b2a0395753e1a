/* A plug-in: walk along a corridor to a goal that is somewhere else in each episode.
 *
 *   cc -shared -fPIC -I include examples/c/corridor.c -o examples/c/corridor.so
 *   rltrain run examples/c/corridor.toml
 */
#include <rltrain/env.h>
#include <stdlib.h>
#include <string.h>

struct corridor {
  double step_cost;
  int length, place, goal, steps;
};

static const float zeros[] = {0, 0}, ones[] = {1, 1};
static const struct rltrain_part observation = {
    .type = RLTRAIN_REAL, .rank = 1, .shape = {2}, .low = zeros, .high = ones};
static const struct rltrain_part action = {.type = RLTRAIN_CHOICE, .low = zeros, .high = ones};

static const char* create(const char* id, const struct rltrain_option* options, void** env,
                          struct rltrain_spaces* spaces) {
  (void)id;
  double length = 10;
  for (; options->key != NULL; ++options) {
    if (strcmp(options->key, "length") != 0) return "the only option is length";
    length = options->number;
  }
  if (!(length >= 2 && length <= 1000)) return "length must be from 2 to 1000";
  struct corridor* corridor = calloc(1, sizeof *corridor);
  if (corridor == NULL) return "out of memory";
  corridor->length = (int)length;
  corridor->step_cost = 0.01;
  *env = corridor;
  *spaces =
      (struct rltrain_spaces){&observation, 1, &action, 1, .has_action_mask = 1, .has_teacher = 1};
  return NULL;
}

static void show(const struct corridor* corridor, struct rltrain_result* result) {
  float* seen = result->observation[0];
  seen[0] = (float)corridor->place / (float)corridor->length;
  seen[1] = (float)corridor->goal / (float)corridor->length;
  result->action_mask[0] = corridor->place > 0;
  result->action_mask[1] = corridor->place < corridor->length - 1;
  result->teacher_action[0] = (float)(corridor->place < corridor->goal);
}

static const char* reset(void* env, uint64_t seed, struct rltrain_result* result) {
  struct corridor* corridor = env;
  const uint64_t length = (uint64_t)corridor->length;
  corridor->place = (int)(seed % length);
  corridor->goal = (int)((seed % length + 1 + seed / length % (length - 1)) % length);
  corridor->steps = 0;
  show(corridor, result);
  return NULL;
}

static const char* step(void* env, const float* chosen, struct rltrain_result* result) {
  struct corridor* corridor = env;
  corridor->place += chosen[0] == 1 ? 1 : -1;
  result->terminated = corridor->place == corridor->goal;
  result->truncated = ++corridor->steps == 2 * corridor->length;
  result->reward = result->terminated ? 1 : -corridor->step_cost;
  show(corridor, result);
  return NULL;
}

static const char* metric(void* env, size_t index, double* value) {
  const struct corridor* corridor = env;
  *value = corridor->place == corridor->goal;
  return index == 0 ? "is_success" : NULL;
}

static size_t save(void* env, void* state, size_t capacity) {
  if (capacity >= sizeof(struct corridor)) memcpy(state, env, sizeof(struct corridor));
  return sizeof(struct corridor);
}

static const char* load(void* env, const void* state, size_t size) {
  if (size != sizeof(struct corridor)) return "that is not a corridor's state";
  memcpy(env, state, size);
  return NULL;
}

static const char* set(void* env, const char* name, double value) {
  if (strcmp(name, "step_cost") != 0) return "only step_cost can be set";
  ((struct corridor*)env)->step_cost = value;
  return NULL;
}

const struct rltrain_env* rltrain_env_entry(void) {
  static const struct rltrain_env api = {
      RLTRAIN_ENV_VERSION, create, free, reset, step, metric, save, load, set};
  return &api;
}
