#include "sweep/options.hpp"

#include <algorithm>
#include <numeric>
#include <set>

namespace rltrain {
namespace {

constexpr std::int64_t first_fresh_seed = 1'000'001;

std::vector<std::int64_t> read_seeds(const Setting& setting) {
  std::vector<std::int64_t> seeds;
  if (setting.value.is_array()) {
    decode({setting.value, setting.key, {.low = {{0, true}}}}, seeds);
    if (seeds.empty() || std::set(seeds.begin(), seeds.end()).size() < seeds.size())
      setting.refuse("a list of different seeds");
    return seeds;
  }
  std::size_t count = 0;
  decode({setting.value, setting.key, {.low = {{1, true}}, .high = {{max_sweep_runs, true}}}},
         count);
  seeds.resize(count);
  std::iota(seeds.begin(), seeds.end(), 1);
  return seeds;
}

}  // namespace

void SweepOptions::declare(Fields& fields) {
  fields.choice("method", method, {"grid", "random", "halving"},
                "Every combination; random draws; or draws, most of which stop early");
  fields.add("trials", trials, "random, halving: draws for each variant and `by` group")
      .at_least(1)
      .at_most(max_sweep_runs);
  fields.add({.key = "seeds",
              .type = "integer or list of integers",
              .help = "The same for every trial; N means 1 to N",
              .read = [this](const Setting& setting) { seeds = read_seeds(setting); },
              .write = [this] { return encode(seeds); }});
  fields.add("leaders", leaders, "How many of each group's best trials run again on fresh seeds")
      .at_least(1);
  fields
      .add("confirm_seeds", confirm_seeds,
           "Fresh seeds for each leader; 0: none; unset: as many as `seeds`")
      .at_most(max_sweep_runs);
  fields.choice("score", score, {"best", "final", "mean"},
                "Which of a run's evaluations is its score");
  fields.add("by", by,
             "\"variant\" and parameters with lists: each combination has its own winner");
  fields.add("rungs", rungs, "halving: the number of budgets, of which the last is run.steps")
      .at_least(1)
      .at_most(20);
  fields
      .add("reduction", reduction,
           "halving: each rung has this many times the steps, and fewer trials")
      .above(1);
  fields.add("parameters", parameters,
             "Config keys, each with a list, or { log | uniform | int = [low, high] }");
  fields.add("variants", variants, "Named tables of settings that move together");
}

std::vector<std::int64_t> SweepOptions::fresh_seeds() const {
  std::vector<std::int64_t> fresh;
  for (std::int64_t seed = first_fresh_seed; fresh.size() < confirm_seeds.value_or(seeds.size());
       ++seed) {
    if (std::ranges::find(seeds, seed) == seeds.end()) fresh.push_back(seed);
  }
  return fresh;
}

}  // namespace rltrain
