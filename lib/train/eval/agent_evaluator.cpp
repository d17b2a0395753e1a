#include "train/eval/agent_evaluator.hpp"

#include <cmath>
#include <functional>

#include "config/key_error.hpp"
#include "simd/denormals.hpp"
#include "train/collect/player.hpp"
#include "train/eval/episode_watch.hpp"
#include "train/setup/opponent.hpp"

namespace rltrain {
namespace {

/// A player whose weights do not change.
struct FrozenPlayer {
  FrozenPlayer(const Plan& plan, const Weights& weights, std::size_t policy,
               std::span<const std::size_t> agents, AgentRunner& runner, Mode mode)
      : player(plan, plan.policies[policy], agents, runner, {.mode = mode}),
        parameters{weights.policies[policy].parameters},
        preprocessor(weights.policies[policy].preprocessor(plan)) {}

  void act(FunctionRef<bool(std::size_t seat)> plays) {
    player.act(parameters, preprocessor, {}, plays);
  }

  Player player;
  ParameterView parameters;
  Preprocessor preprocessor;
};

/// Empty unless the opponent is a checkpoint.
std::vector<FrozenPlayer> players_of(const Opponent* opponent, AgentRunner& runner, Mode mode) {
  std::vector<FrozenPlayer> players;
  if (opponent == nullptr || !opponent->trained) return players;
  for (const std::size_t agent : {0, 1}) {
    players.emplace_back(opponent->trained->plan, opponent->trained->weights,
                         opponent->policy_for(runner.agents()[agent]), std::span(&agent, 1), runner,
                         mode);
  }
  return players;
}

}  // namespace

AgentEvaluator::AgentEvaluator(const Plan& plan, const EnvOptions& env, const EnvRequest& request,
                               Heartbeat& heartbeat)
    : Evaluator(plan, heartbeat),
      env_(env),
      runner_(create_multi_agent_environment(env, request), env.id, request.num_envs, heartbeat),
      agents_(seat_policies(plan.config, plan.spaces(), runner_.agents(), "env")),
      episode_of_env_(request.num_envs) {
  if (!plan.opponent) return;
  require_two_players(env, runner_.agents().size(), "eval.opponent");
  if (const std::optional<std::size_t> depth = plan.opponent->minimax_depth)
    minimax_.emplace(create_multi_agent_environment(env, env_request(plan.config, 1)), *depth);
}

EvalResult AgentEvaluator::score(const Weights& weights, const EvalRequest& request,
                                 const EvalObserver& observer) {
  if (request.mode == Mode::beam)
    throw KeyError("eval.mode", "beam search cannot be used with several agents",
                   "use greedy or sample");
  const simd::FlushDenormals flush;
  std::vector<FrozenPlayer> own;
  for (std::size_t policy = 0; policy < agents_.size(); ++policy)
    own.emplace_back(plan_, weights, policy, agents_[policy], runner_, request.mode);
  std::vector<FrozenPlayer> opponents = players_of(plan_.opponent.get(), runner_, request.mode);
  const auto is_own_seat = [this](std::size_t seat) {
    return is_own(runner_.env_of(seat), runner_.agent_of(seat));
  };

  EvalResult result(request.episodes, plan_.config, env_);
  result.reports.resize(request.episodes);
  EpisodeWatch watch(observer, plan_.config.eval.max_steps);
  std::size_t started = 0;
  const auto start_episode = [&](std::size_t env_index) {
    runner_.active()[env_index] = started < request.episodes ? 1 : 0;
    if (started == request.episodes) return;
    episode_of_env_[env_index] = started;
    runner_.reset(env_index, episode_seed(request, started++));
  };
  for (std::size_t env_index = 0; env_index < runner_.num_envs(); ++env_index)
    start_episode(env_index);

  for (std::size_t finished = 0; finished < request.episodes;) {
    watch.step();
    for (FrozenPlayer& player : own) player.act(is_own_seat);
    for (FrozenPlayer& player : opponents) player.act(std::not_fn(is_own_seat));
    if (plan_.opponent && opponents.empty()) act_for_fixed_opponent(observer);
    runner_.step();
    for (const auto& [seat, decision] : runner_.completed_steps())
      result.traces[episode_of_env_[runner_.env_of(seat)]].add(decision.transition);
    for (const AgentRunner::Episode& episode : runner_.ended_episodes()) {
      const std::size_t number = episode_of_env_[episode.env_index];
      const double total =
          mean_return(episode, [&](std::size_t agent) { return is_own(episode.env_index, agent); });
      result.returns[number] = std::isnan(total) ? 0 : total;
      result.lengths[number] = episode.length;
      result.reports[number] = report(episode);
      ++finished;
      watch.episode_ended();
      start_episode(episode.env_index);
    }
  }
  return result;
}

void AgentEvaluator::act_for_fixed_opponent(const EvalObserver& observer) {
  for (std::size_t seat = 0; seat < runner_.seat_count(); ++seat) {
    if (!runner_.must_act(seat) || is_own(runner_.env_of(seat), runner_.agent_of(seat))) continue;
    if (minimax_) {
      minimax_->choose(runner_, seat, [&] {
        heartbeat_.beat();
        if (observer.on_step) observer.on_step();
      });
    } else {
      runner_.choose_at_random(seat);
    }
  }
}

Value AgentEvaluator::report(const AgentRunner::Episode& episode) {
  Value metrics = Value::table();
  const Value reported = runner_.metrics(episode.env_index);
  for (const auto& [name, value] : reported.members())
    metrics.set(plan_.config.reported_name(name), value);
  for (std::size_t policy = 0; policy < agents_.size(); ++policy) {
    const std::string& name = plan_.policies[policy].name;
    if (name.empty()) continue;
    metrics.set(return_metric(name), mean_return(episode, [&](std::size_t agent) {
                  return is_own(episode.env_index, agent) &&
                         std::ranges::count(agents_[policy], agent) > 0;
                }));
  }
  if (!plan_.opponent) return metrics;
  const double lead = lead_of(episode_of_env_[episode.env_index] % 2, episode);
  const std::size_t outcome = lead > 0 ? 0 : lead == 0 ? 1 : 2;
  for (std::size_t i = 0; i < outcome_names().size(); ++i)
    metrics.set(outcome_names()[i], i == outcome ? 1.0 : 0.0);
  return metrics;
}

std::string AgentEvaluator::record_video(const Weights& weights, EvalRequest request) {
  EnvRequest wanted = env_request(plan_.config, 1);
  wanted.records_video = true;
  AgentEvaluator recording(plan_, env_, wanted, heartbeat_);
  request.episodes = 1;
  recording.score(weights, request, {});
  return recording.runner_.environment().encode_gif();
}

}  // namespace rltrain
