/* An environment for rltrain, as a shared library. C99 or C++; nothing to link.
 *
 * Define rltrain_env_entry, and build with `cc -shared -fPIC`. rltrain makes as many instances as
 * it needs, and batches them. One instance is used by one thread at a time, but different instances
 * by different threads at once, so keep no mutable globals. No exception may leave a function.
 *
 * A library goes on working in later releases: they read its `version`, and expect no more.
 */
#ifndef RLTRAIN_ENV_H
#define RLTRAIN_ENV_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define RLTRAIN_ENV_VERSION 1

enum {
  RLTRAIN_REAL = 0,   /* floats */
  RLTRAIN_CHOICE = 1, /* floats that hold whole numbers from low to high, each naming something */
  RLTRAIN_BYTE = 2    /* uint8_t from 0 to 255, such as pixels; for observations only */
};

/* An array within an observation or an action. */
struct rltrain_part {
  const char* name; /* needed only where an observation has several parts */
  int type;
  size_t rank; /* 0 for a single number */
  size_t shape[8];
  /* Inclusive, one for each element. Reals and bytes may have NULL for both. */
  const float* low;
  const float* high;
};

struct rltrain_spaces {
  const struct rltrain_part* observation;
  size_t observation_parts;
  const struct rltrain_part* action;
  size_t action_parts;
  int has_action_mask;
  int has_teacher;
};

/* A key of env.options, dotted if nested. A list of them ends with a NULL key. */
struct rltrain_option {
  const char* key;
  const char* text; /* a string itself; anything else as TOML */
  double number;    /* 0 or 1 for a boolean; NaN if it is no number */
};

/* What `reset` and `step` fill in. */
struct rltrain_result {
  void* const* observation; /* an array for each part, to be written whole */
  /* A byte for each choice of each discrete action, in order. All are 1: set 0 to forbid one. */
  uint8_t* action_mask;
  /* These start at 0, and only `step` sets them. */
  double reward;
  int terminated; /* nothing more can be earned */
  int truncated;  /* the episode was cut short, as by a time limit */
  /* With has_teacher: write the action to imitate here, as `step` takes it, unless the episode has
   * ended. */
  float* teacher_action;
};

/* A function that returns text returns NULL, or else what went wrong. */
struct rltrain_env {
  uint32_t version; /* RLTRAIN_ENV_VERSION */

  /* Sets *env and *spaces. What the spaces point to must last until this thread's next call. */
  const char* (*create)(const char* id, const struct rltrain_option* options, void** env,
                        struct rltrain_spaces* spaces);
  void (*destroy)(void* env);
  /* Starts an episode, which must depend only on the seed and the actions. */
  const char* (*reset)(void* env, uint64_t seed, struct rltrain_result* result);
  /* `action` holds the parts end to end, within their bounds. */
  const char* (*step)(void* env, const float* action, struct rltrain_result* result);

  /* The rest may be NULL. */

  /* As an episode ends: the name of its metric number `index`, with *value set; NULL after the
   * last. */
  const char* (*metric)(void* env, size_t index, double* value);
  /* With both of these, a run resumes in mid-episode. `save` returns the state's size, and writes
   * it if that is at most `capacity`. `load` takes the state of any instance. */
  size_t (*save)(void* env, void* state, size_t capacity);
  const char* (*load)(void* env, const void* state, size_t size);
};

__attribute__((visibility("default"))) const struct rltrain_env* rltrain_env_entry(void);

#ifdef __cplusplus
}
#endif

#endif
