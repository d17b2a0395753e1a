#include "sweep/options.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

#include "config/key_error.hpp"
#include "config/program_name.hpp"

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
  fields.choice("method", method, {"grid", "random", "halving", "tpe", "pbt", "race"},
                "Every combination; random draws; draws, most of which stop early; Optuna's "
                "Tree-structured Parzen Estimator; population-based training; or every "
                "combination, halved within `seconds`");
  fields.add("trials", trials, "random, halving, tpe: trials for each variant and `by` group")
      .at_least(1)
      .at_most(max_sweep_runs);
  fields.add({.key = "seeds",
              .type = "integer or list of integers",
              .help = "The seeds that every trial runs on; N means 1 to N",
              .read = [this](const Setting& setting) { seeds = read_seeds(setting); },
              .write = [this] { return encode(seeds); }});
  fields.add("leaders", leaders, "How many of each group's best trials run again on fresh seeds")
      .at_least(1);
  fields
      .add("confirm_seeds", confirm_seeds,
           "Fresh seeds for each leader; 0: none; unset: as many as `seeds`")
      .at_most(max_sweep_runs);
  fields.choice("score", score, {"best", "final", "mean", "time"},
                "A run's score: its best, final or mean evaluation, or its CPU seconds of training "
                "until eval.target; under pbt, final unless set");
  fields.add("by", by,
             "\"variant\" and parameters with lists: each combination has its own winner");
  fields.add("rungs", rungs, "halving: the number of budgets, of which the last is run.steps")
      .at_least(1)
      .at_most(20);
  fields
      .add("reduction", reduction,
           "halving: each rung has this many times the steps, and fewer trials")
      .above(1);
  fields.add("startup", startup, "tpe: the first trials, which are random draws").at_least(1);
  fields.add("batch", batch, "tpe: trials proposed together, which can run at once").at_least(1);
  fields.add("python", python, "tpe: an interpreter that has Optuna; unset: python3 on PATH").read =
      [this](const Setting& setting) { python = decode_program_name(setting); };
  fields.add("population", population, "pbt: members for each variant and `by` group")
      .at_least(2)
      .at_most(max_sweep_runs);
  fields
      .add("every", every,
           "pbt: the steps of a generation; unset: a tenth of run.steps, or one round")
      .at_least(1);
  fields.add("seconds", seconds, "race: the wall time of the whole sweep").above(0).at_most(1e7);
  fields
      .add("most_threads", most_threads,
           "race: sets run.threads to each run's share of the cores, up to this many")
      .at_least(1);
  fields
      .add("most_processes", most_processes,
           "race: sets env.processes to each run's share of the cores, up to this many")
      .at_least(1);
  fields.add("parameters", parameters,
             "Config keys, each with a list, or { log | uniform | int = [low, high] }");
  fields.add("variants", variants, "Named tables of settings that move together");
}

void SweepOptions::require_keys_of_method(const Value& written) const {
  const auto require = [&](Method owner, const char* owner_name, const Names& keys) {
    for (const std::string& key : keys) {
      if (method == owner || written.find(key) == nullptr) continue;
      throw KeyError("sweep." + key,
                     fmt::format("'sweep.{}' is only for the method {}", key, owner_name));
    }
  };
  require(Method::tpe, "tpe", {"startup", "batch", "python"});
  require(Method::pbt, "pbt", {"population", "every"});
  require(Method::race, "race", {"seconds", "most_threads", "most_processes"});
  if (method == Method::race &&
      (!seconds || rungs < 2 || confirm_seeds > 0U || score == Score::time)) {
    throw KeyError("sweep.method",
                   "a race needs sweep.seconds and at least two rungs, and can neither confirm its "
                   "leaders nor score by time");
  }
  if (method == Method::pbt && score == Score::time) {
    throw KeyError("sweep.score",
                   "sweep.score = \"time\" cannot be used with pbt: a fork's time would include "
                   "its ancestors'");
  }
}

std::size_t SweepOptions::survivors_of(std::size_t count) const {
  return std::max(static_cast<std::size_t>(std::ceil(static_cast<double>(count) / reduction)),
                  leaders);
}

Names SweepOptions::assign_cores(std::size_t cores) const {
  Names assignments;
  for (const auto& [key, most] :
       {std::pair{"run.threads", most_threads}, {"env.processes", most_processes}}) {
    if (most) assignments.push_back(fmt::format("{}={}", key, std::min(cores, *most)));
  }
  return assignments;
}

std::size_t SweepOptions::draws() const {
  if (method == Method::tpe) return std::min(trials, startup);
  if (method == Method::pbt) return population;
  return method == Method::grid || method == Method::race ? 1 : trials;
}

std::vector<std::int64_t> SweepOptions::fresh_seeds() const {
  std::vector<std::int64_t> fresh;
  if (method == Method::race) return fresh;
  for (std::int64_t seed = first_fresh_seed; fresh.size() < confirm_seeds.value_or(seeds.size());
       ++seed) {
    if (std::ranges::find(seeds, seed) == seeds.end()) fresh.push_back(seed);
  }
  return fresh;
}

}  // namespace rltrain
