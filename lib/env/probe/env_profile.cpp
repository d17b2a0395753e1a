#include "env/probe/env_profile.hpp"

#include <cmath>
#include <utility>

#include "base/clock.hpp"
#include "env/agents/runner.hpp"
#include "env/random_player.hpp"

namespace rltrain {
namespace {

/// It plays this long, and while few episodes have ended, up to five times as long.
constexpr std::size_t usual_steps = 20'000;
constexpr double usual_seconds = 2;
constexpr std::size_t enough_episodes = 10;

bool has_seen_enough(const EnvProfile& profile, std::size_t steps, double seconds) {
  const std::size_t scale = profile.lengths.size() < enough_episodes ? 5 : 1;
  return steps >= scale * usual_steps || seconds >= static_cast<double>(scale) * usual_seconds;
}

/// The row's parts are those of the profile from `first_part` on.
void add_observation(std::span<const float> row, const RowLayout& layout, std::size_t first_part,
                     EnvProfile& profile) {
  for (std::size_t i = 0; i < layout.parts.size(); ++i) {
    const ObservationPart& part = profile.spaces.observation[first_part + i];
    Interval& seen = profile.parts[first_part + i];
    const std::span<const float> cells = layout.parts[i].of(row);
    if (part.type == ObservationPart::Type::byte) {
      const auto [low, high] = std::ranges::minmax(std::span(bytes_in(cells), part.size()));
      for (const double end : {low, high}) seen.add(end);
    } else {
      for (const float value : cells) seen.add(value);
    }
  }
}

/// Counts the steps and episodes of some streams: environments, or seats in them.
class StepCounter {
 public:
  StepCounter(EnvProfile& profile, std::size_t streams)
      : profile_(profile), lengths_(streams), returns_(streams) {}

  void add(std::size_t stream, double reward, DoneType done) {
    ++profile_.steps;
    ++lengths_[stream];
    profile_.rewards.add(reward);
    profile_.rewarded_steps += reward != 0 ? 1 : 0;
    returns_[stream] += reward;
    if (done == DoneType::none) return;
    profile_.truncations += done == DoneType::terminated ? 0 : 1;
    profile_.lengths.push_back(static_cast<double>(std::exchange(lengths_[stream], 0)));
    profile_.returns.push_back(std::exchange(returns_[stream], 0));
  }

  void finish(double seconds) const {
    profile_.longest_unfinished = std::ranges::max(lengths_);
    profile_.seconds_per_step =
        seconds / static_cast<double>(std::max<std::size_t>(profile_.steps, 1));
  }

 private:
  EnvProfile& profile_;
  std::vector<std::size_t> lengths_;
  std::vector<double> returns_;
};

EnvProfile profile_one_agent(const EnvOptions& env, const EnvRequest& request) {
  RandomPlayer player(env.create(request), env.count);
  EnvProfile profile{player.environment->spaces()};
  profile.parts.resize(profile.spaces.observation.size());
  const RowLayout layout = profile.spaces.row_layout();
  StepCounter counter(profile, env.count);
  for (std::size_t i = 0; i < env.count; ++i) player.reset(i, Seed(0) / "profile" / i);

  const StepBuffers& step = player.buffers;
  while (!has_seen_enough(profile, player.steps * std::min<std::size_t>(env.count, 4),
                          player.seconds)) {
    player.step();
    for (std::size_t i = 0; i < env.count; ++i) {
      add_observation(step.observations.view().row(i), layout, 0, profile);
      if (step.dones[i] != DoneType::reset) counter.add(i, step.rewards[i], step.dones[i]);
    }
  }
  counter.finish(player.seconds);
  return profile;
}

/// Fills in the profile's spaces. Returns where each agent's parts start among them.
std::vector<std::size_t> join_spaces(EnvProfile& profile) {
  Spaces& all = profile.spaces;
  std::vector<std::size_t> first_parts;
  for (const Agent& agent : profile.agents) {
    const Spaces& own = *agent.spaces;
    const auto same = std::ranges::find(profile.agents, agent.spaces, &Agent::spaces);
    if (&*same != &agent) {
      first_parts.push_back(first_parts[static_cast<std::size_t>(same - profile.agents.begin())]);
      continue;
    }
    first_parts.push_back(all.observation.size());
    all.observation.insert(all.observation.end(), own.observation.begin(), own.observation.end());
    all.action.insert(all.action.end(), own.action.begin(), own.action.end());
    all.has_action_mask |= own.has_action_mask;
  }
  profile.parts.resize(all.observation.size());
  return first_parts;
}

EnvProfile profile_agents(const EnvOptions& env, const EnvRequest& request) {
  Heartbeat heartbeat;
  AgentRunner runner(env.create_multi_agent(request), "it", env.count, heartbeat);
  EnvProfile profile{.spaces = {}, .agents = runner.agents()};
  const std::vector<std::size_t> first_parts = join_spaces(profile);
  StepCounter counter(profile, runner.seat_count());
  for (std::size_t i = 0; i < env.count; ++i) runner.reset(i, Seed(0) / "profile" / i);

  std::size_t steps = 0;
  double seconds = 0;
  bool returns_cancel = true;
  while (!has_seen_enough(profile, steps, seconds)) {
    const Clock::time_point start = Clock::now();
    steps += runner.step_at_random();
    seconds += seconds_between(start, Clock::now());
    for (const auto& [seat, decision] : runner.completed_steps()) {
      const std::size_t agent = runner.agent_of(seat);
      const Transition& step = decision.transition;
      add_observation(step.observation, profile.agents[agent].spaces->row_layout(),
                      first_parts[agent], profile);
      counter.add(seat, step.reward, step.done);
    }
    for (const AgentRunner::Episode& episode : runner.ended_episodes())
      returns_cancel &= std::abs(mean_return(episode, [](std::size_t) { return true; })) < 1e-6;
  }
  counter.finish(seconds);
  profile.steps_per_turn = static_cast<double>(steps) / static_cast<double>(runner.turns()) /
                           static_cast<double>(env.count);
  profile.is_zero_sum = returns_cancel && std::ranges::any_of(profile.returns, [](double total) {
                          return total != 0;
                        });
  return profile;
}

}  // namespace

EnvProfile profile_env(const EnvOptions& env, double timeout) {
  const EnvRequest request{env.count, timeout, Seed(0), EnvPurpose::training};
  return env.metadata().is_multi_agent ? profile_agents(env, request)
                                       : profile_one_agent(env, request);
}

}  // namespace rltrain
