/* CartPole-v1 as a batch plug-in, to set a plug-in's speed beside the native task's. */
#include <math.h>
#include <rltrain/env.h>
#include <stdlib.h>

struct cart {
  double position, velocity, angle, spin;
  uint64_t random;
  int steps;
};

struct batch {
  size_t count;
  struct cart carts[];
};

static const float zero = 0, one = 1;
static const struct rltrain_part observation = {.type = RLTRAIN_REAL, .rank = 1, .shape = {4}};
static const struct rltrain_part action = {.type = RLTRAIN_CHOICE, .low = &zero, .high = &one};

static const char* create(const char* id, const struct rltrain_option* options, size_t count,
                          void** env, struct rltrain_spaces* spaces) {
  (void)id;
  if (options->key != NULL) return "it has no options";
  struct batch* batch = calloc(1, sizeof *batch + count * sizeof(struct cart));
  if (batch == NULL) return "out of memory";
  batch->count = count;
  *env = batch;
  *spaces = (struct rltrain_spaces){&observation, 1, &action, 1};
  return NULL;
}

static double nudge(struct cart* cart) {
  cart->random = cart->random * 6364136223846793005U + 1442695040888963407U;
  return ((double)(cart->random >> 11) * 0x1p-53 - 0.5) / 10;
}

static void start_episode(struct cart* cart) {
  cart->position = nudge(cart);
  cart->velocity = nudge(cart);
  cart->angle = nudge(cart);
  cart->spin = nudge(cart);
  cart->steps = 0;
}

static void show(const struct cart* cart, const struct rltrain_rows* rows, size_t row) {
  float* seen = RLTRAIN_ROW(rows, rows->observation[0], row);
  seen[0] = (float)cart->position;
  seen[1] = (float)cart->velocity;
  seen[2] = (float)cart->angle;
  seen[3] = (float)cart->spin;
}

static const char* reset(void* env, size_t copy, uint64_t seed, const struct rltrain_rows* row) {
  struct cart* cart = &((struct batch*)env)->carts[copy];
  cart->random = seed;
  start_episode(cart);
  show(cart, row, 0);
  return NULL;
}

static void push(struct cart* cart, double force) {
  const double mass = 1.1, pole_share = 0.1 / mass, length = 0.5, tau = 0.02;
  const double sine = sin(cart->angle), cosine = cos(cart->angle);
  const double drive = force / mass + pole_share * length * cart->spin * cart->spin * sine;
  const double spin_rate =
      (9.8 * sine - drive * cosine) / (length * (4.0 / 3 - pole_share * cosine * cosine));
  cart->position += tau * cart->velocity;
  cart->velocity += tau * (drive - pole_share * length * spin_rate * cosine);
  cart->angle += tau * cart->spin;
  cart->spin += tau * spin_rate;
}

static const char* step(void* env, const struct rltrain_batch_step* step) {
  struct batch* batch = env;
  for (size_t copy = 0; copy < batch->count; ++copy) {
    if (!step->active[copy]) continue;
    struct cart* cart = &batch->carts[copy];
    push(cart, step->actions[copy] == 1 ? 10 : -10);
    step->rewards[copy] = 1;
    const int falls = fabs(cart->position) > 2.4 || fabs(cart->angle) > M_PI / 15;
    if (falls || ++cart->steps == 500) {
      step->dones[copy] = falls ? RLTRAIN_TERMINATED : RLTRAIN_TRUNCATED;
      show(cart, &step->last, copy);
      start_episode(cart);
    }
    show(cart, &step->next, copy);
  }
  return NULL;
}

const struct rltrain_env* rltrain_env_entry(void) {
  static const struct rltrain_batch batch = {create, free, reset, step};
  static const struct rltrain_env api = {.version = RLTRAIN_ENV_VERSION, .batch = &batch};
  return &api;
}
