#include "train/evaluator.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "env/wrappers/wrappers.hpp"
#include "metrics/statistics.hpp"
#include "simd/denormals.hpp"

namespace rltrain {

Trial trial_of(const Plan& plan, std::string_view split) {
  return {std::string(split), plan.config.eval.episodes, plan.config.eval.mode, plan.seed()};
}

Value Score::metrics() const {
  Value table = Value::table({{"return", mean(returns)},
                              {"return_std", standard_deviation(returns)},
                              {"length", mean(lengths)}});
  std::map<std::string, std::vector<double>> reported;
  for (const Value& report : reports) {
    for (const auto& [name, value] : report.members()) {
      if (!std::isfinite(value.number())) continue;
      reported[find_name(metric_names(), name) ? "env_" + name : name].push_back(value.number());
    }
  }
  for (const auto& [name, values] : reported) table.set(name, mean(values));
  return table;
}

std::optional<std::string> Score::warning(const EvalOptions& options) const {
  const auto cut = std::ranges::count(lengths, static_cast<double>(options.max_steps));
  if (cut == 0) return std::nullopt;
  return fmt::format(
      "eval.max_steps cut {} of {} episodes short; if they cannot end, set env.time_limit", cut,
      lengths.size());
}

Evaluator::Evaluator(const Plan& plan, std::string_view split, Heartbeat& heartbeat)
    : Evaluator(plan, split, heartbeat,
                create_environment(plan.config, plan.config.env_of(split), plan.config.eval.count),
                plan.config.eval.count) {}

Evaluator::Evaluator(const Plan& plan, std::string_view split, Heartbeat& heartbeat,
                     std::unique_ptr<Environment> environment, std::size_t slots)
    : plan_(plan),
      stepper_(limit_time(std::move(environment), slots, plan.config.eval.max_steps),
               plan.config.env_of(split).id, slots, heartbeat) {
  require_same_shapes(plan.spaces, stepper_.spaces(), "env");
}

Score Evaluator::score(const Weights& weights, const Trial& trial) {
  const simd::FlushDenormals flush;
  const Config& config = plan_.config;
  const auto actor = config.algorithm->make_actor(
      {plan_.architecture, plan_.spaces, stepper_.active.size(), trial.mode});
  Preprocessor preprocessor(config.env->preprocess);
  preprocessor.freeze(weights.normalizers);

  Score score{std::vector<double>(trial.episodes), std::vector<double>(trial.episodes), {}};
  if (config.env_of(trial.split).has_own_metrics()) score.reports.resize(trial.episodes);
  std::vector<std::size_t> episode_in(stepper_.active.size());
  std::size_t started = 0;
  const auto start_episode = [&](std::size_t slot) {
    stepper_.active[slot] = started < trial.episodes ? 1 : 0;
    if (stepper_.active[slot] == 0) return;
    episode_in[slot] = started++;
    stepper_.reset(slot, trial.seed / "eval" / trial.split / episode_in[slot]);
  };
  for (std::size_t slot = 0; slot < episode_in.size(); ++slot) start_episode(slot);

  for (std::size_t finished = 0; finished < trial.episodes;) {
    stepper_.rollout.restart();
    stepper_.decide(*actor, {weights.parameters}, preprocessor);
    for (const Stepper::Episode& episode : stepper_.step()) {
      const std::size_t number = episode_in[episode.slot];
      score.returns[number] = episode.total_reward;
      score.lengths[number] = episode.length;
      if (!score.reports.empty()) score.reports[number] = stepper_.metrics(episode.slot);
      ++finished;
      start_episode(episode.slot);
    }
  }
  return score;
}

}  // namespace rltrain
