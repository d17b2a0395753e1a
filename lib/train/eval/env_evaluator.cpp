#include "train/eval/env_evaluator.hpp"

#include "env/wrappers/wrappers.hpp"
#include "rl/action_scale.hpp"
#include "simd/denormals.hpp"
#include "train/eval/episode_watch.hpp"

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

}  // namespace

EnvEvaluator::EnvEvaluator(const Plan& plan, std::string id,
                           std::unique_ptr<Environment> environment, std::size_t num_envs,
                           Heartbeat& heartbeat)
    : Evaluator(plan, heartbeat),
      runner_(limit_time(adapt_actions(plan, std::move(environment), num_envs), num_envs,
                         plan.config.eval.max_steps),
              std::move(id), num_envs, heartbeat) {
  require_same_shapes(plan.policy().spaces, runner_.spaces(), "env");
}

BeamSearch EnvEvaluator::make_search(const EvalRequest& request) {
  const Config& config = plan_.config;
  const EnvOptions& env = config.env_of(request.split);
  require_searchable(config, env, runner_.environment());
  const std::size_t width = request.beam_width;
  return {plan_, limit_time(create_environment(config, env, width), width, config.eval.max_steps),
          width, heartbeat_};
}

void EnvEvaluator::report_transitions(const EvalObserver& observer,
                                      std::span<const std::size_t> episodes) const {
  for (std::size_t env_index = 0; env_index < episodes.size(); ++env_index) {
    if (runner_.active[env_index] == 0) continue;
    Transition step = runner_.rollout.transition(0, env_index);
    std::vector<float> action(step.action.begin(), step.action.end());
    if (plan_.rescales_actions()) reals_to_bounds(plan_.policy().spaces, action);
    (plan_.rescales_actions() ? plan_.policy().spaces : runner_.spaces())
        .to_environment(action, action);
    step.action = action;
    observer.on_transition(episodes[env_index], step);
  }
}

EvalResult EnvEvaluator::score(const Weights& weights, const EvalRequest& request,
                               const EvalObserver& observer) {
  const simd::FlushDenormals flush;
  const Config& config = plan_.config;
  const std::size_t num_envs = runner_.active.size();
  const auto policy = config.algorithm->make_actor(
      {plan_.policy().architecture, plan_.policy().spaces, num_envs, request.mode});
  std::optional<BeamSearch> search;
  if (request.mode == Mode::beam) search.emplace(make_search(request));
  std::optional<Rescorer> rescorer;
  if (request.rescoring) rescorer.emplace(*request.rescoring, request.beam_width, heartbeat_);
  ScriptedActor scripted(num_envs);
  const Preprocessor preprocessor = weights.policy().preprocessor(plan_);

  EvalResult score(request.episodes, config, config.env_of(request.split));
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
    const Seed seed = episode_seed(request, item.value_or(episode_of_env[env_index]));
    runner_.reset(env_index, seed, item);
    if (!search) return;
    using enum BeamSearch::Until;
    const std::vector<BeamSearch::Candidate> found = search->search(
        {weights.policy().parameters}, preprocessor, EnvRunner::environment_seed(seed), item,
        rescorer ? all_end : leader_ends, [&] { watch.step(); });
    scripted.set_actions(env_index, (rescorer ? rescorer->pick(found) : found.front()).actions);
    watch.episode_ended();
  };
  for (std::size_t env_index = 0; env_index < num_envs; ++env_index) start_episode(env_index);

  for (std::size_t finished = 0; finished < request.episodes;) {
    watch.step();
    runner_.rollout.restart();
    runner_.choose_actions(search ? scripted : *policy, {weights.policy().parameters},
                           preprocessor);
    const std::span<const EnvRunner::Episode> ended = runner_.step();
    for (std::size_t env_index = 0; env_index < num_envs; ++env_index) {
      if (runner_.active[env_index] != 0)
        score.traces[episode_of_env[env_index]].add(runner_.rollout.transition(0, env_index));
    }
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

std::string EnvEvaluator::record_video(const Weights& weights, EvalRequest request) {
  const EnvOptions& env = plan_.config.env_of(request.split);
  VideoRecorder recorder = env.record_video(plan_.config.sync->timeout);
  EnvEvaluator recording(plan_, env.id, std::move(recorder.environment), 1, heartbeat_);
  request.episodes = 1;
  recording.score(weights, request, {});
  return recorder.encode_gif();
}

}  // namespace rltrain
