/* A plug-in with two agents, who take turns: each takes 1 to 3 stones, and the last stone wins.
 *
 *   cc -shared -fPIC -I include examples/c/nim.c -o examples/c/nim.so
 *   rltrain run examples/c/nim.toml
 */
#include <rltrain/env.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_STONES = 15 };

struct nim {
  int stones, mover;
};

static const float zero = 0, one = 1, three = 3, most = MOST_STONES;
static const struct rltrain_part stones = {.type = RLTRAIN_CHOICE, .low = &zero, .high = &most};
static const struct rltrain_part take = {.type = RLTRAIN_CHOICE, .low = &one, .high = &three};
static const char* const players[] = {"first", "second"};

static const char* create(const char* id, const struct rltrain_option* options, void** env,
                          struct rltrain_spaces* spaces) {
  (void)id;
  if (options->key != NULL) return "it has no options";
  *env = calloc(1, sizeof(struct nim));
  *spaces = (struct rltrain_spaces){
      &stones, 1, &take, 1, .has_action_mask = 1, .agents = players, .agent_count = 2};
  return *env != NULL ? NULL : "out of memory";
}

static void show(const struct nim* nim, struct rltrain_result* result) {
  for (int player = 0; player < 2; ++player) {
    struct rltrain_result* agent = result->agents[player];
    *(float*)agent->observation[0] = (float)nim->stones;
    for (int i = 0; i < 3; ++i) agent->action_mask[i] = i < nim->stones;
    agent->waits = player != nim->mover;
  }
}

static const char* reset(void* env, uint64_t seed, struct rltrain_result* result) {
  struct nim* nim = env;
  *nim = (struct nim){.stones = 5 + (int)(seed % (MOST_STONES - 4)), .mover = 0};
  show(nim, result);
  return NULL;
}

static const char* step(void* env, const float* actions, struct rltrain_result* result) {
  struct nim* nim = env;
  nim->stones -= (int)actions[nim->mover];
  for (int player = 0; nim->stones == 0 && player < 2; ++player) {
    result->agents[player]->reward = player == nim->mover ? 1 : -1;
    result->agents[player]->terminated = 1;
  }
  nim->mover = 1 - nim->mover;
  show(nim, result);
  return NULL;
}

static size_t save(void* env, void* state, size_t capacity) {
  if (capacity >= sizeof(struct nim)) memcpy(state, env, sizeof(struct nim));
  return sizeof(struct nim);
}

static const char* load(void* env, const void* state, size_t size) {
  if (size != sizeof(struct nim)) return "that is not a game of Nim";
  memcpy(env, state, size);
  return NULL;
}

const struct rltrain_env* rltrain_env_entry(void) {
  static const struct rltrain_env api = {RLTRAIN_ENV_VERSION, create,      free, reset, step,
                                         .save = save,        .load = load};
  return &api;
}
