/* An rltrain_batch of three agents. Each sees a bit, and earns 1 for repeating it, four times. */
#include <rltrain/env.h>
#include <stdlib.h>

enum { AGENTS = 3 };

struct copy {
  uint64_t bits, steps;
};
struct batch {
  size_t count;
  struct copy copies[];
};

static const float zero = 0, one = 1;
static const struct rltrain_part bit = {.type = RLTRAIN_CHOICE, .low = &zero, .high = &one};
static const char* const names[] = {"a", "b", "c"};

static const char* create(const char* id, const struct rltrain_option* options, size_t count,
                          void** made, struct rltrain_spaces* spaces) {
  struct batch* batch = calloc(1, sizeof *batch + count * sizeof(struct copy));
  batch->count = count;
  *made = batch;
  *spaces = (struct rltrain_spaces){&bit, 1, &bit, 1, .agents = names, .agent_count = AGENTS};
#ifdef MASKED
  spaces->has_action_mask = 1;
#endif
  return NULL;
}

static void show(const struct copy* copy, const struct rltrain_rows* rows, size_t first) {
  for (size_t agent = 0; agent < AGENTS; ++agent)
    *(float*)RLTRAIN_ROW(rows, rows->observation[0], first + agent) =
        copy->bits >> (60 + agent) & 1;
#ifdef MASKED
  ((float*)RLTRAIN_ROW(rows, rows->action_mask, first))[~copy->bits >> 60 & 1] = 0;
#endif
}

static const char* reset(void* made, size_t index, uint64_t seed, const struct rltrain_rows* rows) {
  struct copy* copy = &((struct batch*)made)->copies[index];
  *copy = (struct copy){seed, 0};
  show(copy, rows, 0);
  return NULL;
}

static const char* step(void* made, const struct rltrain_batch_step* step) {
  struct batch* batch = made;
  for (size_t index = 0; index < batch->count; ++index) {
    if (!step->active[index]) continue;
    struct copy* copy = &batch->copies[index];
    const int ends = ++copy->steps % 4 == 0;
    for (size_t agent = 0, row = index * AGENTS; agent < AGENTS; ++agent, ++row) {
      step->rewards[row] = step->actions[row] == (copy->bits >> (60 + agent) & 1);
      step->dones[row] = ends ? RLTRAIN_TERMINATED : 0;
    }
    copy->bits = copy->bits * 6364136223846793005U + 1;
    if (ends) show(copy, &step->last, index * AGENTS);
    show(copy, &step->next, index * AGENTS);
  }
  return NULL;
}

const struct rltrain_env* rltrain_env_entry(void) {
  static const struct rltrain_batch batch = {create, free, reset, step};
  static const struct rltrain_env api = {RLTRAIN_ENV_VERSION, .batch = &batch};
  return &api;
}
