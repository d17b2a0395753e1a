#include "train/evaluator.hpp"

#include "metrics/statistics.hpp"
#include "simd/denormals.hpp"
#include "train/stepper.hpp"

namespace rltrain {

Trial trial_of(const Plan& plan, std::string_view split) {
  return {std::string(split), plan.config.eval.episodes, plan.config.eval.mode, plan.seed()};
}

Value Score::metrics() const {
  return Value::table({{"return", mean(returns)},
                       {"return_std", standard_deviation(returns)},
                       {"length", mean(lengths)}});
}

Score evaluate(const Plan& plan, const Weights& weights, const Trial& trial, Heartbeat& heartbeat) {
  const simd::FlushDenormals flush;
  const Config& config = plan.config;
  const std::string& split = trial.split == holdout_split ? config.eval.split : trial.split;
  const EnvOptions& env = *config.splits.at(split);
  Stepper stepper(env.create(trial.slots), env.id, trial.slots);
  require_same_shapes(plan.spaces, stepper.spaces(), "env");
  const auto actor = config.algorithm->make_actor(plan.architecture, plan.spaces, trial.mode);
  Preprocessor preprocessor(config.env->preprocess);
  preprocessor.freeze(weights.normalizers);

  Score score{std::vector<double>(trial.episodes), std::vector<double>(trial.episodes)};
  std::vector<std::size_t> episode_in(trial.slots);
  std::size_t started = 0;
  const auto start_episode = [&](std::size_t slot) {
    stepper.active[slot] = started < trial.episodes ? 1 : 0;
    if (stepper.active[slot] == 0) return;
    episode_in[slot] = started++;
    stepper.reset(slot, trial.seed / "eval" / trial.split / episode_in[slot]);
  };
  for (std::size_t slot = 0; slot < trial.slots; ++slot) start_episode(slot);

  for (std::size_t finished = 0; finished < trial.episodes;) {
    heartbeat.beat();
    stepper.rollout.restart();
    stepper.decide(*actor, {weights.parameters}, preprocessor);
    for (const Stepper::Episode& episode : stepper.step()) {
      score.returns[episode_in[episode.slot]] = episode.total_reward;
      score.lengths[episode_in[episode.slot]] = episode.length;
      ++finished;
      start_episode(episode.slot);
    }
  }
  return score;
}

}  // namespace rltrain
