/* An environment for rltrain, as a shared library. C99 or C++; nothing to link.
 *
 * Define rltrain_env_entry, and build with `cc -shared -fPIC`. Write one environment, of which
 * rltrain makes as many instances as it needs; or for speed write an rltrain_batch, whose instance
 * holds many. One instance is used by one thread at a time, but different instances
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

#define RLTRAIN_ENV_VERSION 3

/* Later versions add members at the ends of structs, which an older initialiser rightly leaves 0.
 */
#pragma GCC diagnostic ignored "-Wmissing-field-initializers"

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

  /* Since version 3. For several agents: their names. Each has the spaces above. */
  const char* const* agents;
  size_t agent_count;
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

  /* Since version 3. With several agents, fill in agents[i] for each; agents[0] is this result. */
  struct rltrain_result* const* agents;
  /* Starts at 0. Set it for an agent that does not act next: it is not its turn, it has not joined,
   * or it left in an earlier step. Its observation is then not needed, and if it is truncated, its
   * last step is not learned from. The episode is over once no agent acts next. */
  int waits;
};

struct rltrain_batch;

/* A function that returns text returns NULL, or else what went wrong. */
struct rltrain_env {
  uint32_t version; /* RLTRAIN_ENV_VERSION */

  /* Sets *env and *spaces. What the spaces point to must last until this thread's next call. */
  const char* (*create)(const char* id, const struct rltrain_option* options, void** env,
                        struct rltrain_spaces* spaces);
  void (*destroy)(void* env);
  /* Starts an episode, which must depend only on the seed and the actions. */
  const char* (*reset)(void* env, uint64_t seed, struct rltrain_result* result);
  /* `action` holds the parts end to end, within their bounds. With several agents it holds one such
   * action for each, and those of the agents that wait mean nothing. */
  const char* (*step)(void* env, const float* action, struct rltrain_result* result);

  /* The rest may be NULL. */

  /* As an episode ends: the name of its metric number `index`, with *value set; NULL after the
   * last. */
  const char* (*metric)(void* env, size_t index, double* value);
  /* With both of these, a run resumes in mid-episode. `save` returns the state's size, and writes
   * it if that is at most `capacity`. `load` takes the state of any instance. */
  size_t (*save)(void* env, void* state, size_t capacity);
  const char* (*load)(void* env, const void* state, size_t size);

  /* Since version 2. */

  /* For env.curriculum and env.randomize: gives a constant its value for the episode of the `reset`
   * or `load` that follows. After `create` it is also tried with both ends of the range. */
  const char* (*set)(void* env, const char* name, double value);
  /* If this is set, it is used instead of all the functions above. */
  const struct rltrain_batch* batch;
};

/* Where the copies of a batch write observations: straight into rltrain's own buffers. The pointers
 * are those of the first copy, and RLTRAIN_ROW gives any other's. */
struct rltrain_rows {
  size_t stride;            /* in bytes */
  void* const* observation; /* an array for each part, to be written whole */
  float* action_mask;       /* NULL without has_action_mask. All are 1: set 0 to forbid a choice */
  float* teacher_action;    /* NULL without has_teacher */
};

#define RLTRAIN_ROW(rows, pointer, copy) ((void*)((char*)(pointer) + (rows)->stride * (copy)))

enum { RLTRAIN_TERMINATED = 1, RLTRAIN_TRUNCATED = 2 };

/* One step of all copies. Nothing may be written for a copy that is not active.
 *
 * With several agents, every array but `active` has the row copy * agent_count + agent. All agents
 * of a copy act at each step, and end together. */
struct rltrain_batch_step {
  const uint8_t* active;
  const float* actions; /* each copy's action, end to end */
  /* These start at 0. Where an episode ends, set `dones` to one of the two values above. */
  double* rewards;
  uint8_t* dones;
  /* A copy whose episode ends writes its last observation to `last`, starts another episode at
   * once, and writes that one's first observation to `next`. The others write only `next`. */
  struct rltrain_rows next, last;
};

/* The functions of rltrain_env, for an instance that holds `count` copies. Each copy must depend
 * only on its own seed and actions. Those after `step` may be NULL. */
struct rltrain_batch {
  const char* (*create)(const char* id, const struct rltrain_option* options, size_t count,
                        void** batch, struct rltrain_spaces* spaces);
  void (*destroy)(void* batch);
  /* The seed is for this episode and for all that `step` starts after it. `row` has the copy's own
   * row, with a stride of 0; or with several agents a row for each. */
  const char* (*reset)(void* batch, size_t copy, uint64_t seed, const struct rltrain_rows* row);
  const char* (*step)(void* batch, const struct rltrain_batch_step* step);

  /* Of the copy's previous episode, whether `step` or `reset` ended it. */
  const char* (*metric)(void* batch, size_t copy, size_t index, double* value);
  /* The state includes the copy's random generator. */
  size_t (*save)(void* batch, size_t copy, void* state, size_t capacity);
  const char* (*load)(void* batch, size_t copy, const void* state, size_t size);
  /* With constants to set, an episode that `step` has started is replaced by a `reset`. */
  const char* (*set)(void* batch, size_t copy, const char* name, double value);
};

__attribute__((visibility("default"))) const struct rltrain_env* rltrain_env_entry(void);

#ifdef __cplusplus
}
#endif

#endif
