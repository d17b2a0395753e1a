/* corridor.c as a batch: one instance holds all the corridors, and steps them in one call.
 *
 *   cc -shared -fPIC -I include examples/c/corridor_batch.c -o examples/c/corridor.so
 *   rltrain run examples/c/corridor.toml
 */
#include <rltrain/env.h>
#include <stdlib.h>
#include <string.h>

struct corridor {
  uint64_t random;
  double step_cost;
  int place, goal, steps, has_succeeded; /* the last is of the previous episode */
};

struct batch {
  size_t count;
  int length;
  struct corridor copies[];
};

static const float zeros[] = {0, 0}, ones[] = {1, 1};
static const struct rltrain_part observation = {
    .type = RLTRAIN_REAL, .rank = 1, .shape = {2}, .low = zeros, .high = ones};
static const struct rltrain_part action = {.type = RLTRAIN_CHOICE, .low = zeros, .high = ones};

static const char* create(const char* id, const struct rltrain_option* options, size_t count,
                          void** env, struct rltrain_spaces* spaces) {
  (void)id;
  double length = 10;
  for (; options->key != NULL; ++options) {
    if (strcmp(options->key, "length") != 0) return "the only option is length";
    length = options->number;
  }
  if (!(length >= 2 && length <= 1000)) return "length must be from 2 to 1000";
  struct batch* batch = calloc(1, sizeof *batch + count * sizeof(struct corridor));
  if (batch == NULL) return "out of memory";
  batch->count = count;
  batch->length = (int)length;
  for (size_t copy = 0; copy < count; ++copy) batch->copies[copy].step_cost = 0.01;
  *env = batch;
  *spaces =
      (struct rltrain_spaces){&observation, 1, &action, 1, .has_action_mask = 1, .has_teacher = 1};
  return NULL;
}

static void show(const struct batch* batch, const struct corridor* corridor,
                 const struct rltrain_rows* rows, size_t row) {
  float* seen = RLTRAIN_ROW(rows, rows->observation[0], row);
  float* mask = RLTRAIN_ROW(rows, rows->action_mask, row);
  float* teacher = RLTRAIN_ROW(rows, rows->teacher_action, row);
  seen[0] = (float)corridor->place / (float)batch->length;
  seen[1] = (float)corridor->goal / (float)batch->length;
  mask[0] = (float)(corridor->place > 0);
  mask[1] = (float)(corridor->place < batch->length - 1);
  teacher[0] = (float)(corridor->place < corridor->goal);
}

/* From 0 to count - 1, by Knuth's linear congruential generator. */
static int draw(struct corridor* corridor, int count) {
  corridor->random = corridor->random * 6364136223846793005U + 1442695040888963407U;
  return (int)((corridor->random >> 33) % (uint64_t)count);
}

static void start_episode(struct corridor* corridor, int length) {
  corridor->has_succeeded = corridor->steps > 0 && corridor->place == corridor->goal;
  corridor->place = draw(corridor, length);
  corridor->goal = (corridor->place + 1 + draw(corridor, length - 1)) % length;
  corridor->steps = 0;
}

static const char* reset(void* env, size_t copy, uint64_t seed, const struct rltrain_rows* row) {
  struct batch* batch = env;
  batch->copies[copy].random = seed;
  start_episode(&batch->copies[copy], batch->length);
  show(batch, &batch->copies[copy], row, 0);
  return NULL;
}

static const char* step(void* env, const struct rltrain_batch_step* step) {
  struct batch* batch = env;
  for (size_t copy = 0; copy < batch->count; ++copy) {
    if (!step->active[copy]) continue;
    struct corridor* corridor = &batch->copies[copy];
    corridor->place += step->actions[copy] == 1 ? 1 : -1;
    const int arrives = corridor->place == corridor->goal;
    step->rewards[copy] = arrives ? 1 : -corridor->step_cost;
    if (++corridor->steps == 2 * batch->length || arrives) {
      step->dones[copy] = arrives ? RLTRAIN_TERMINATED : RLTRAIN_TRUNCATED;
      show(batch, corridor, &step->last, copy);
      start_episode(corridor, batch->length);
    }
    show(batch, corridor, &step->next, copy);
  }
  return NULL;
}

static const char* metric(void* env, size_t copy, size_t index, double* value) {
  *value = ((struct batch*)env)->copies[copy].has_succeeded;
  return index == 0 ? "is_success" : NULL;
}

static size_t save(void* env, size_t copy, void* state, size_t capacity) {
  if (capacity >= sizeof(struct corridor))
    memcpy(state, &((struct batch*)env)->copies[copy], sizeof(struct corridor));
  return sizeof(struct corridor);
}

static const char* load(void* env, size_t copy, const void* state, size_t size) {
  if (size != sizeof(struct corridor)) return "that is not a corridor's state";
  memcpy(&((struct batch*)env)->copies[copy], state, size);
  return NULL;
}

static const char* set(void* env, size_t copy, const char* name, double value) {
  if (strcmp(name, "step_cost") != 0) return "only step_cost can be set";
  ((struct batch*)env)->copies[copy].step_cost = value;
  return NULL;
}

const struct rltrain_env* rltrain_env_entry(void) {
  static const struct rltrain_batch batch = {create, free, reset, step, metric, save, load, set};
  static const struct rltrain_env api = {.version = RLTRAIN_ENV_VERSION, .batch = &batch};
  return &api;
}
