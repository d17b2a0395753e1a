#include "train/eval/evaluator.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "base/error.hpp"
#include "base/text/quantities.hpp"
#include "env/wrappers/wrappers.hpp"
#include "metrics/statistics.hpp"
#include "rl/action_scale.hpp"
#include "simd/denormals.hpp"

namespace rltrain {

namespace {

/// Plays back the actions that a beam search found.
class ScriptedActor final : public Actor {
 public:
  explicit ScriptedActor(std::size_t num_envs) : remaining_(num_envs) {}

  void set_actions(std::size_t env_index, const std::vector<std::size_t>& choices) {
    remaining_[env_index].assign(choices.rbegin(), choices.rend());
  }

  void act(const ParameterView&, const ActionBatch& batch) override {
    for (std::size_t env_index = 0; env_index < remaining_.size(); ++env_index) {
      if (batch.active[env_index] == 0) continue;
      if (remaining_[env_index].empty())
        throw Failure("an episode did not repeat what the beam search saw: try `rltrain check`");
      batch.actions.data[env_index] = static_cast<float>(remaining_[env_index].back());
      remaining_[env_index].pop_back();
    }
  }
  void persist(const Archive&) override {}

 private:
  std::vector<std::vector<std::size_t>> remaining_;
};

/// Passes each step on to an observer, and warns it once no episode has ended for some seconds.
class EpisodeWatch {
 public:
  EpisodeWatch(const EvalObserver& observer, std::size_t max_steps)
      : observer_(observer), max_steps_(max_steps) {}

  void step() {
    constexpr double long_seconds = 3;
    if (observer_.on_step) observer_.on_step();
    ++steps_;
    if (!observer_.warn || has_warned_ || seconds_between(ended_at_, Clock::now()) < long_seconds)
      return;
    has_warned_ = true;
    observer_.warn(fmt::format(
        "no episode of this evaluation has ended for {} s and {} steps; if they cannot end, set "
        "env.time_limit, or each runs to eval.max_steps = {}",
        long_seconds, format_count(steps_), format_count(static_cast<std::int64_t>(max_steps_))));
  }

  void episode_ended() {
    ended_at_ = Clock::now();
    steps_ = 0;
  }

 private:
  const EvalObserver& observer_;
  std::size_t max_steps_;
  Clock::time_point ended_at_ = Clock::now();
  std::int64_t steps_ = 0;
  bool has_warned_ = false;
};

}  // namespace

Value EvalResult::metrics() const {
  Value table = Value::table({{"return", mean(returns)},
                              {"return_std", standard_deviation(returns)},
                              {"length", mean(lengths)}});
  std::map<std::string, std::vector<double>> reported;
  for (const Value& report : reports) {
    for (const auto& [name, value] : report.members()) {
      if (!std::isfinite(value.number())) continue;
      reported[reported_name(name)].push_back(value.number());
    }
  }
  for (const auto& [name, values] : reported) table.set(name, mean(values));
  return summarize ? summarize(table) : table;
}

std::optional<std::string> EvalResult::warning(const EvalOptions& options) const {
  const auto truncated = std::ranges::count(lengths, static_cast<double>(options.max_steps));
  if (truncated == 0) return std::nullopt;
  return fmt::format(
      "eval.max_steps cut {} of {} episodes short; if they cannot end, set env.time_limit",
      truncated, lengths.size());
}

Evaluator::Evaluator(const Plan& plan, std::string_view split, Heartbeat& heartbeat)
    : Evaluator(plan, split, heartbeat,
                create_environment(plan.config, plan.config.env_of(split), plan.config.eval.count),
                plan.config.eval.count) {}

Evaluator::Evaluator(const Plan& plan, std::string_view split, Heartbeat& heartbeat,
                     std::unique_ptr<Environment> environment, std::size_t num_envs)
    : plan_(plan),
      heartbeat_(heartbeat),
      runner_(limit_time(adapt_actions(plan, std::move(environment), num_envs), num_envs,
                         plan.config.eval.max_steps),
              plan.config.env_of(split).id, num_envs, heartbeat) {
  require_same_shapes(plan.spaces, runner_.spaces(), "env");
}

EvalRequest Evaluator::default_request(std::string_view split) const {
  const EvalOptions& options = plan_.config.eval;
  return {std::string(split), dataset() != nullptr ? dataset()->count : options.episodes,
          options.mode, options.beam_width, plan_.seed()};
}

BeamSearch Evaluator::make_search(const EvalRequest& request) {
  const Config& config = plan_.config;
  const EnvOptions& env = config.env_of(request.split);
  require_searchable(config, env, runner_.environment());
  const std::size_t width = request.beam_width;
  return {plan_, limit_time(create_environment(config, env, width), width, config.eval.max_steps),
          width, heartbeat_};
}

void Evaluator::report_transitions(const EvalObserver& observer,
                                   std::span<const std::size_t> episodes) const {
  for (std::size_t env_index = 0; env_index < episodes.size(); ++env_index) {
    if (runner_.active[env_index] == 0) continue;
    Transition step = runner_.rollout.transition(0, env_index);
    std::vector<float> action(step.action.begin(), step.action.end());
    if (plan_.rescales_actions()) reals_to_bounds(plan_.spaces, action);
    (plan_.rescales_actions() ? plan_.spaces : runner_.spaces()).to_environment(action, action);
    step.action = action;
    observer.on_transition(episodes[env_index], step);
  }
}

EvalResult Evaluator::score(const Weights& weights, const EvalRequest& request,
                            const EvalObserver& observer) {
  const simd::FlushDenormals flush;
  const Config& config = plan_.config;
  const std::size_t num_envs = runner_.active.size();
  const auto policy =
      config.algorithm->make_actor({plan_.architecture, plan_.spaces, num_envs, request.mode});
  std::optional<BeamSearch> search;
  if (request.mode == Mode::beam) search.emplace(make_search(request));
  std::optional<Rescorer> rescorer;
  if (request.rescoring) rescorer.emplace(*request.rescoring, request.beam_width, heartbeat_);
  ScriptedActor scripted(num_envs);
  Preprocessor preprocessor(config.env->preprocess);
  preprocessor.set_normalizers(weights.normalizers);

  EvalResult score{std::vector<double>(request.episodes), std::vector<double>(request.episodes)};
  if (config.env_of(request.split).has_own_metrics()) score.reports.resize(request.episodes);
  if (request.artifact) score.artifacts.resize(request.episodes);
  if (dataset() != nullptr) score.summarize = dataset()->summarize;
  std::vector<std::size_t> episode_of_env(num_envs);
  std::size_t started = 0;
  EpisodeWatch watch(observer, config.eval.max_steps);
  const auto start_episode = [&](std::size_t env_index) {
    runner_.active[env_index] = started < request.episodes ? 1 : 0;
    if (runner_.active[env_index] == 0) return;
    episode_of_env[env_index] = started++;
    std::optional<std::size_t> item;
    if (dataset() != nullptr)
      item = episode_of_env[env_index] * dataset()->count / request.episodes;
    const Seed seed =
        request.seed / "eval" / request.split / item.value_or(episode_of_env[env_index]);
    runner_.reset(env_index, seed, item);
    if (!search) return;
    using enum BeamSearch::Until;
    const std::vector<BeamSearch::Candidate> found =
        search->search({weights.parameters}, preprocessor, EnvRunner::environment_seed(seed), item,
                       rescorer ? all_end : leader_ends, [&] { watch.step(); });
    scripted.set_actions(env_index, (rescorer ? rescorer->pick(found) : found.front()).actions);
    watch.episode_ended();
  };
  for (std::size_t env_index = 0; env_index < num_envs; ++env_index) start_episode(env_index);

  for (std::size_t finished = 0; finished < request.episodes;) {
    watch.step();
    runner_.rollout.restart();
    runner_.choose_actions(search ? scripted : *policy, {weights.parameters}, preprocessor);
    const std::span<const EnvRunner::Episode> ended = runner_.step();
    if (observer.on_transition) report_transitions(observer, episode_of_env);
    for (const EnvRunner::Episode& episode : ended) {
      const std::size_t number = episode_of_env[episode.env_index];
      score.returns[number] = episode.total_reward;
      score.lengths[number] = episode.length;
      if (!score.reports.empty()) score.reports[number] = runner_.metrics(episode.env_index);
      if (request.artifact)
        score.artifacts[number] =
            runner_.environment().artifact(episode.env_index, *request.artifact);
      ++finished;
      watch.episode_ended();
      start_episode(episode.env_index);
    }
  }
  return score;
}

}  // namespace rltrain
