/* Discrete. On a grid that wraps around, food earns 1 and a trap costs 1; each then moves
 * elsewhere. The agent sees the 5 x 5 cells around it, for 100 steps. */
#include <rltrain/env.h>

#include "random.h"

enum { SIDE = 16, VIEW = 5, FOOD = 24, TRAPS = 24, STEPS = 100 };

struct task {
  uint64_t random;
  int x, y, steps;
  signed char cells[SIDE][SIDE]; /* Each cell's reward. */
};

static const struct rltrain_spaces spaces = {
    &(const struct rltrain_part){.rank = 1, .shape = {2 * VIEW * VIEW}}, 1,
    &(const struct rltrain_part){
        .type = RLTRAIN_CHOICE, .low = (const float[]){0}, .high = (const float[]){3}},
    1};

static int wrap(int coordinate) { return (coordinate + SIDE) % SIDE; }

static void drop(struct task* grid, signed char reward) {
  int x, y;
  do {
    x = below(&grid->random, SIDE);
    y = below(&grid->random, SIDE);
  } while (grid->cells[y][x] != 0 || (x == grid->x && y == grid->y));
  grid->cells[y][x] = reward;
}

static void start(struct task* grid) {
  for (int i = 0; i < FOOD + TRAPS; ++i) drop(grid, i < FOOD ? 1 : -1);
}

static void advance(struct task* grid, const float* action, struct rltrain_result* result) {
  const int move = (int)*action;
  grid->x = wrap(grid->x + (move == 0) - (move == 1));
  grid->y = wrap(grid->y + (move == 2) - (move == 3));
  const signed char found = grid->cells[grid->y][grid->x];
  grid->cells[grid->y][grid->x] = 0;
  if (found != 0) drop(grid, found);
  result->reward = found;
  result->truncated = ++grid->steps == STEPS;
}

static void show(const struct task* grid, struct rltrain_result* result) {
  float* seen = result->observation[0];
  for (int dy = -VIEW / 2; dy <= VIEW / 2; ++dy) {
    for (int dx = -VIEW / 2; dx <= VIEW / 2; ++dx) {
      const int cell = grid->cells[wrap(grid->y + dy)][wrap(grid->x + dx)];
      *seen++ = cell > 0;
      *seen++ = cell < 0;
    }
  }
}

#include "plugin.h"
