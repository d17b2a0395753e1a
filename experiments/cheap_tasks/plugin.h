/* Makes a plug-in of a task. Before it includes this file, the task defines:
 *
 *   struct task          its whole state, with a member `uint64_t random`
 *   spaces               its rltrain_spaces
 *   start, advance       an episode's start and step; `advance` sets the reward and the end
 *   show                 writes the observation and any mask
 */
#include <stdlib.h>
#include <string.h>

static const char* create(const char* id, const struct rltrain_option* options, void** env,
                          struct rltrain_spaces* result) {
  (void)id;
  if (options->key != NULL) return "it has no options";
  *env = calloc(1, sizeof(struct task));
  *result = spaces;
  return *env == NULL ? "out of memory" : NULL;
}

static const char* reset(void* env, uint64_t seed, struct rltrain_result* result) {
  struct task* task = env;
  *task = (struct task){.random = seed};
  start(task);
  show(task, result);
  return NULL;
}

static const char* step(void* env, const float* action, struct rltrain_result* result) {
  advance(env, action, result);
  show(env, result);
  return NULL;
}

static size_t save(void* env, void* state, size_t capacity) {
  if (capacity >= sizeof(struct task)) memcpy(state, env, sizeof(struct task));
  return sizeof(struct task);
}

static const char* load(void* env, const void* state, size_t size) {
  if (size != sizeof(struct task)) return "that is another task's state";
  memcpy(env, state, size);
  return NULL;
}

const struct rltrain_env* rltrain_env_entry(void) {
  /* Version 2 has all that these tasks use, so the benchmark's baseline can load them too. */
  static const struct rltrain_env api = {2, create, free, reset, step, NULL, save, load};
  return &api;
}
