#include "train/evaluator.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "base/error.hpp"
#include "env/wrappers/wrappers.hpp"
#include "metrics/statistics.hpp"
#include "simd/denormals.hpp"

namespace rltrain {

namespace {

/// Takes choices that were found beforehand.
class Follower final : public Actor {
 public:
  explicit Follower(std::size_t slots) : remaining_(slots) {}

  void follow(std::size_t slot, const std::vector<std::size_t>& choices) {
    remaining_[slot].assign(choices.rbegin(), choices.rend());
  }

  void act(const ParameterView&, const Decisions& decisions) override {
    for (std::size_t slot = 0; slot < remaining_.size(); ++slot) {
      if (decisions.active[slot] == 0) continue;
      if (remaining_[slot].empty())
        throw Failure("an episode did not repeat what the beam search saw: try `rltrain check`");
      decisions.actions.data[slot] = static_cast<float>(remaining_[slot].back());
      remaining_[slot].pop_back();
    }
  }
  void persist(const Archive&) override {}

 private:
  std::vector<std::vector<std::size_t>> remaining_;
};

}  // namespace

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
      heartbeat_(heartbeat),
      stepper_(limit_time(std::move(environment), slots, plan.config.eval.max_steps),
               plan.config.env_of(split).id, slots, heartbeat) {
  require_same_shapes(plan.spaces, stepper_.spaces(), "env");
}

Trial Evaluator::usual_trial(std::string_view split) const {
  const EvalOptions& options = plan_.config.eval;
  return {std::string(split), items() != nullptr ? items()->count : options.episodes, options.mode,
          options.beam_width, plan_.seed()};
}

BeamSearch Evaluator::make_search(const Trial& trial) {
  const Config& config = plan_.config;
  const EnvOptions& env = config.env_of(trial.split);
  require_searchable(config, env, stepper_.environment());
  const std::size_t width = trial.beam_width;
  return {plan_, limit_time(create_environment(config, env, width), width, config.eval.max_steps),
          width, heartbeat_};
}

Score Evaluator::score(const Weights& weights, const Trial& trial) {
  const simd::FlushDenormals flush;
  const Config& config = plan_.config;
  const std::size_t slots = stepper_.active.size();
  const auto policy =
      config.algorithm->make_actor({plan_.architecture, plan_.spaces, slots, trial.mode});
  std::optional<BeamSearch> search;
  if (trial.mode == Mode::beam) search.emplace(make_search(trial));
  Follower follower(slots);
  Preprocessor preprocessor(config.env->preprocess);
  preprocessor.freeze(weights.normalizers);

  Score score{std::vector<double>(trial.episodes), std::vector<double>(trial.episodes)};
  if (config.env_of(trial.split).has_own_metrics()) score.reports.resize(trial.episodes);
  if (trial.account) score.accounts.resize(trial.episodes);
  std::vector<std::size_t> episode_in(slots);
  std::size_t started = 0;
  const auto start_episode = [&](std::size_t slot) {
    stepper_.active[slot] = started < trial.episodes ? 1 : 0;
    if (stepper_.active[slot] == 0) return;
    episode_in[slot] = started++;
    std::optional<std::size_t> item;
    if (items() != nullptr) item = episode_in[slot] * items()->count / trial.episodes;
    const Seed seed = trial.seed / "eval" / trial.split / item.value_or(episode_in[slot]);
    stepper_.reset(slot, seed, item);
    if (!search) return;
    follower.follow(slot, search->search({weights.parameters}, preprocessor,
                                         Stepper::environment_seed(seed), item));
  };
  for (std::size_t slot = 0; slot < slots; ++slot) start_episode(slot);

  for (std::size_t finished = 0; finished < trial.episodes;) {
    stepper_.rollout.restart();
    stepper_.decide(search ? follower : *policy, {weights.parameters}, preprocessor);
    for (const Stepper::Episode& episode : stepper_.step()) {
      const std::size_t number = episode_in[episode.slot];
      score.returns[number] = episode.total_reward;
      score.lengths[number] = episode.length;
      if (!score.reports.empty()) score.reports[number] = stepper_.metrics(episode.slot);
      if (trial.account)
        score.accounts[number] = stepper_.environment().account(episode.slot, *trial.account);
      ++finished;
      start_episode(episode.slot);
    }
  }
  return score;
}

}  // namespace rltrain
