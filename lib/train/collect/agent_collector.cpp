#include "train/collect/agent_collector.hpp"

#include <cmath>

namespace rltrain {
namespace {

/// The first worker looks at so many steps, to warn of values that a network cannot learn from.
constexpr std::size_t watched_steps = 1000;

}  // namespace

AgentCollector::AgentCollector(const Plan& plan, std::size_t worker, WorkerContext context,
                               Recorder& recorder, OpponentPool* pool)
    : Collector(plan, worker, plan.config.env->count, context.clock, recorder),
      runner_(create_multi_agent_environment(
                  *plan.config.env,
                  env_request(plan.config, plan.config.env->count, EnvPurpose::training, worker)),
              plan.config.env->id, plan.config.env->count, context.heartbeat),
      columns_(runner_.seat_count()),
      steps_to_watch_(worker == 0 ? watched_steps : 0) {
  if (assign_policies(plan.config.agents, runner_.agents()) != plan.spaces())
    throw Failure(plan.config.env->id + " has other agents or spaces each time that it is made");
  for (const PolicyPlan& policy : plan.policies) {
    Team& team =
        teams_.emplace_back(policy,
                            Player(plan, policy, positions_of(policy, runner_.agents()), runner_,
                                   {.is_training = true, .threads = context.threads}),
                            Rollout(policy.spaces, policy.roles.count()), std::nullopt,
                            ValueRanges(policy.spaces, plan.config.env->preprocess));
    if (!policy.name.empty())
      team.episode_return = recorder.declare("episode_" + return_metric(policy.name));
    for (std::size_t column = 0; column < team.player.seats().size(); ++column)
      columns_[team.player.seats()[column]] = {teams_.size() - 1, column};
  }
  if (pool != nullptr) matchmaker_.emplace(plan, *pool, runner_, context.threads);
  start_episodes(seed_);
}

void AgentCollector::start_episodes(Seed seed) {
  for (std::size_t env_index = 0; env_index < runner_.num_envs(); ++env_index) {
    runner_.reset(env_index, seed / env_index);
    if (matchmaker_) matchmaker_->reset(env_index, seed / env_index / "opponents");
  }
}

void AgentCollector::start_round(Progress) {
  for (Team& team : teams_) team.rollout.restart();
  std::ranges::fill(runner_.active(), 1);
  steps_ = 0;
}

void AgentCollector::choose_actions(const Round& round) {
  for (std::size_t team = 0; team < teams_.size(); ++team) {
    const auto& [parameters, preprocessor] = round.policies[team];
    teams_[team].player.act(parameters, preprocessor, round.progress,
                            [this](std::size_t seat) { return learns(seat); });
  }
  if (matchmaker_) matchmaker_->act(round.progress);
}

void AgentCollector::take_actions() {
  steps_ += runner_.step();
  for (const auto& [seat, decision] : runner_.completed_steps()) {
    if (!learns(seat)) continue;
    Team& team = teams_[columns_[seat].team];
    team.rollout.add(columns_[seat].index, decision);
    if (steps_to_watch_ > 0) watch_ranges(team, decision.transition);
  }
  for (const AgentRunner::Episode& episode : runner_.ended_episodes()) {
    record(episode);
    if (matchmaker_) matchmaker_->end_game(episode);
    if (completes_round(episode.env_index)) runner_.active()[episode.env_index] = 0;
  }
}

void AgentCollector::record(const AgentRunner::Episode& episode) {
  const auto seat_of = [&](std::size_t agent) { return runner_.seat(episode.env_index, agent); };
  const double total =
      mean_return(episode, [&](std::size_t agent) { return learns(seat_of(agent)); });
  if (std::isnan(total)) return;
  record_episode(total, episode.length, [&] { return runner_.metrics(episode.env_index); });
  for (std::size_t team = 0; team < teams_.size(); ++team) {
    if (!teams_[team].episode_return) continue;
    const double own = mean_return(episode, [&](std::size_t agent) {
      return columns_[seat_of(agent)].team == team && learns(seat_of(agent));
    });
    if (!std::isnan(own)) recorder_.record(*teams_[team].episode_return, own);
  }
}

void AgentCollector::watch_ranges(Team& team, const Transition& step) {
  team.ranges.add_observation(step.observation);
  team.ranges.add_reward(step.reward);
  if (--steps_to_watch_ > 0) return;
  for (const Team& each : teams_) {
    warn_of(each.ranges.too_large());
    warn_of(each.ranges.too_small());
  }
}

void AgentCollector::persist(const Archive& archive) {
  runner_.persist(archive.within("env"));
  for (Team& team : teams_) team.player.persist(team.policy.within(archive).within("actor"));
  if (matchmaker_) matchmaker_->persist(archive.within("opponents"));
  if (archive.is_loading() && !resumes_exactly()) restart_episodes(runner_.turns());
  Collector::persist(archive);
}

}  // namespace rltrain
