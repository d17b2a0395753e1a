#include "race_planner.hpp"

#include <fmt/format.h>

#include <bit>
#include <cmath>

#include "base/os/machine.hpp"
#include "config/layers.hpp"
#include "sweep/options.hpp"
#include "train/init/budget.hpp"
#include "train/init/candidates.hpp"
#include "train/run/rehearsal.hpp"
#include "train/run/start_settings.hpp"
#include "train/setup/training_checks.hpp"

namespace rltrain {
namespace {

constexpr std::size_t most_candidates = 8, most_threads = 8;

class RacePlanner {
 public:
  RacePlanner(Drafter& drafter, const Value& overrides, double seconds, Log& log)
      : drafter_(drafter), overrides_(overrides), seconds_(seconds), log_(log) {
    const Clock::time_point start = Clock::now();
    const Plan own = drafter.plan();
    env_ = own.config.env;
    is_self_play_ = own.config.self_play.has_value();
    spaces_.emplace(spaces_key(drafter.resolve(drafter.write())), own.spaces());
    startup_ = env_->is_remote() ? seconds_between(start, Clock::now()) : 0;
    episode_length_ = likely_length(own.config, drafter.profile);
    episode_seconds_ = episode_length_ * drafter.profile.steps_per_turn * drafter.seconds_per_step;
  }

  Value plan() {
    std::vector<Candidate> candidates = list_candidates(drafter_.profile, drafter_.given());
    respect_overrides(candidates, overrides_);
    std::size_t count = std::min(candidates.size(), env_->is_shared ? 1 : most_candidates);
    // Where even four would starve, one candidate on all cores does better than two on half.
    while (count > 1 && first_slice(count) < least_slice()) count = count > 4 ? 4 : 1;
    Value variants = Value::table();
    for (const Candidate& candidate : candidates) {
      if (variants.members().size() == count) break;
      const Value config = settle(candidate, count, variants.members().empty());
      const auto is_same = [&](const Value::Member& other) {
        return without_length(other.value) == without_length(config);
      };
      if (!config.is_null() && std::ranges::none_of(variants.members(), is_same))
        variants.set(candidate.name, config);
    }
    // Halving leaves one run. It has one rung to measure its speed on all cores, and then the last.
    const auto rungs = static_cast<std::int64_t>(std::bit_width(variants.members().size() - 1)) + 2;
    const Value* seed = overrides_.find_path("run.seed");
    Value sweep = Value::table({{"method", "race"},
                                {"seconds", seconds_},
                                {"seeds", Value::Array(1, seed != nullptr ? *seed : Value(1))},
                                {"rungs", rungs},
                                {"reduction", 2},
                                {"leaders", 1}});
    if (may_choose("run.threads") && takes_threads()) sweep.set("most_threads", useful_threads());
    if (may_choose_processes()) sweep.set("most_processes", useful_processes());
    sweep.set("variants", variants);
    return Value::table({{"sweep", sweep}});
  }

 private:
  static Value without_length(Value config) {
    if (Value* run = config.find("run")) run->erase("steps");
    return config;
  }

  /// A user who chooses the workers has shared out the cores already.
  bool may_choose(const char* key) const {
    return std::ranges::none_of(
        std::array{key, "sync.kind", "sync.workers"},
        [&](const char* each) { return overrides_.find_path(each) != nullptr; });
  }
  /// A vector environment could not continue in another number of processes.
  bool may_choose_processes() const {
    return may_choose("env.processes") && env_->is_remote() && !env_->is_shared &&
           !env_->is_vector();
  }
  static std::size_t useful_threads() { return std::min(usable_cores(), most_threads); }
  /// Each process should have more work in a step than the crossing to it takes, at least for the
  /// candidates with the most copies.
  std::size_t useful_processes() const {
    constexpr double copies = 64, least_work = 80e-6;
    const double useful = std::clamp(copies * drafter_.seconds_per_step / least_work, 1.0, copies);
    return std::min(static_cast<std::size_t>(useful), usable_cores());
  }
  /// The torch back end, for one, refuses them.
  bool takes_threads() try {
    plan_run(std::nullopt, parse_assignments({"run.threads=2"}));
    return true;
  } catch (const UsageError&) {
    return false;
  }

  double first_slice(std::size_t count) const {
    return SweepOptions::race_rung_share * seconds_ /
           std::ceil(static_cast<double>(count) / static_cast<double>(race_lanes()));
  }
  /// In a shorter one, a candidate would learn too little to be judged.
  double least_slice() const {
    constexpr double least_steps = 2000, least_episodes = 10;
    return 2 * startup_ +
           std::max(least_steps * drafter_.seconds_per_step, least_episodes * episode_seconds_);
  }

  /// Starts the environment only for spaces that no other candidate has had.
  Plan plan_run(std::optional<Recipe> recipe, const Value& changes) {
    Config config = drafter_.resolve(drafter_.write(recipe, changes));
    std::optional<RunSpaces>& known = spaces_[spaces_key(config)];
    Plan plan = plan_new_run(std::move(config), known);
    if (known) check_training(plan);  // A plan with known spaces is not checked for training.
    known = plan.spaces();
    return plan;
  }

  /// The candidate's whole config. Null if it cannot run here, unless it is the first.
  Value settle(const Candidate& candidate, std::size_t count, bool is_first) try {
    Value changes = candidate.changes;
    if (!is_self_play_) assign(changes, affordable_evaluation());
    Plan plan = plan_run(candidate.recipe, changes);
    const StepCosts costs = rehearse(plan);
    const double step = drafter_.seconds_per_step + costs.acting + costs.learning;
    // A first guess at what the winner reaches, until the race has measured its speed.
    const double steps = std::max(0.8 * seconds_ / step, 1.0);
    if (candidate.recipe == Recipe::costly_steps) {
      assign(changes, fit_replay(plan.config, steps));
      plan = plan_run(candidate.recipe, changes);
    }
    if (!is_first && first_slice(count) / step < steps_to_judge(plan.config)) return {};

    Value resolved = plan.config.resolved;
    resolved.find("run")->erase("seed");
    resolved.find("run")->set("steps", std::llround(steps));
    if (overrides_.find_path("eval.every") == nullptr) resolved.find("eval")->erase("every");
    return resolved;
  } catch (const UsageError& refusal) {
    if (is_first) throw;
    log_.record(fmt::format("'{}' is no candidate: {}", candidate.name, refusal.what()));
    return {};
  }

  /// The steps before a learner can be judged: two rounds, or thousands of updates from a replay.
  static double steps_to_judge(const Config& config) {
    constexpr double least_replay_steps = 3000;
    const auto warmup = static_cast<double>(config.algorithm->warmup_steps());
    const std::size_t round = config.env->count * config.algorithm->expected_rollout_length();
    return std::max(2.0 * static_cast<double>(round), warmup > 0 ? warmup + least_replay_steps : 0);
  }

  /// The recipe expects far more than `steps`, on one core. This shortens its warm-up, splits a
  /// batch for two threads, and gives slow steps a copy for each core, with as many updates for a
  /// step as before.
  Value fit_replay(const Config& config, double steps) {
    constexpr double warmup_share = 0.05, least_warmup = 300;
    const double warmup = std::min(static_cast<double>(config.algorithm->warmup_steps()),
                                   std::max(warmup_share * steps, least_warmup));
    Names assignments{fmt::format("algorithm.warmup={:.0f}", warmup)};
    if (const Value* chunk = config.resolved.find_path("network.chunk");
        chunk != nullptr && useful_threads() > 1 && may_choose("run.threads") && takes_threads())
      assignments.push_back(fmt::format("network.chunk={}", chunk->integer() / 2));
    if (may_choose_processes() && may_choose("env.count") && may_choose("algorithm.updates") &&
        has_slow_steps(drafter_.profile)) {
      for (const char* key : {"env.count", "algorithm.updates"})
        assignments.push_back(fmt::format("{}={}", key, useful_threads()));
    }
    return parse_assignments(assignments);
  }

  /// Without a time limit, a good policy may never end an episode. `eval.max_steps` then keeps an
  /// evaluation to three times its share, or to 1,000 steps an episode.
  Value affordable_evaluation() const {
    constexpr double share_of_time = 0.01, longest_overrun = 3, least_cut = 1000;
    const double affordable = share_of_time * seconds_ / episode_seconds_;
    const double episodes = std::floor(std::clamp(affordable, 2.0, 50.0));
    Names assignments{fmt::format("eval.episodes={:.0f}", episodes)};
    const double cut = std::max(
        longest_overrun * episode_length_ * std::max(affordable / episodes, 1.0), least_cut);
    if (!drafter_.knows_time_limit() && cut < static_cast<double>(EvalOptions().max_steps))
      assignments.push_back(fmt::format("eval.max_steps={:.0f}", cut));
    return parse_assignments(assignments);
  }

  Drafter& drafter_;
  const Value& overrides_;
  double seconds_;
  Log& log_;
  std::shared_ptr<const EnvOptions> env_;
  bool is_self_play_ = false;
  std::map<std::string, std::optional<RunSpaces>> spaces_;  // By `spaces_key`.
  double startup_ = 0, episode_length_ = 0, episode_seconds_ = 0;
};

}  // namespace

std::size_t race_lanes() { return std::min<std::size_t>(usable_cores(), 2); }

Value plan_race(Drafter& drafter, const Value& overrides, double seconds, Log& log) {
  return RacePlanner(drafter, overrides, seconds, log).plan();
}

}  // namespace rltrain
