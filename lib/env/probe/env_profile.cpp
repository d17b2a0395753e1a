#include "env/probe/env_profile.hpp"

#include <cmath>
#include <utility>

#include "env/probe/random_play.hpp"

namespace rltrain {
namespace {

/// The profile plays this long, or up to five times as long while few episodes have ended.
constexpr std::size_t usual_steps = 20'000;
constexpr double usual_seconds = 2;
constexpr std::size_t enough_episodes = 10;

bool has_seen_enough(const EnvProfile& profile, std::size_t steps, double seconds) {
  const std::size_t scale = profile.lengths.size() < enough_episodes ? 5 : 1;
  return steps >= scale * usual_steps || seconds >= static_cast<double>(scale) * usual_seconds;
}

/// The row's parts correspond to the profile's parts from `first_part` on.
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

/// Fills in the profile's spaces. Returns where each agent's parts start among them.
std::vector<std::shared_ptr<std::size_t>> join_spaces(const Agents& agents, EnvProfile& profile) {
  Spaces& all = profile.spaces;
  return derive_from_spaces(agents, [&](const Spaces& spaces) {
    const std::size_t first = all.observation.size();
    std::ranges::copy(spaces.observation, std::back_inserter(all.observation));
    std::ranges::copy(spaces.action, std::back_inserter(all.action));
    all.has_action_mask |= spaces.has_action_mask;
    all.has_teacher |= spaces.has_teacher;
    profile.parts.resize(all.observation.size());
    return first;
  });
}

}  // namespace

EnvProfile profile_env(const EnvOptions& env, double timeout) {
  RandomPlay play(env, {env.count, timeout, Seed(0), EnvPurpose::training});
  Runner& runner = play.runner;
  EnvProfile profile{};
  if (is_multi_agent(runner.agents())) profile.agents = runner.agents();
  const auto first_parts = join_spaces(runner.agents(), profile);
  const auto layouts = derive_from_spaces(runner.agents(), std::mem_fn(&Spaces::row_layout));
  StepCounter counter(profile, runner.seat_count());
  std::optional<ItemProbe> sets;
  if (profile.parts.size() == layouts[0]->parts.size()) sets.emplace(*runner.agents()[0].spaces);
  play.reset(Seed(0) / "profile");

  bool returns_cancel = true;
  // The steps of at most four copies count, so that many copies still reach their episodes' ends.
  while (!has_seen_enough(profile, play.steps * std::min<std::size_t>(env.count, 4) / env.count,
                          play.seconds)) {
    play.take_turn();
    runner.drain([&](std::size_t seat, const Transition& step) {
      if (step.done == DoneType::reset) return;
      const std::size_t agent = runner.agent_of(seat);
      add_observation(step.observation, *layouts[agent], *first_parts[agent], profile);
      counter.add(seat, step.reward, step.done);
      if (sets) sets->add(step);
    });
    for (const Runner::Episode& episode : runner.ended_episodes())
      returns_cancel &= std::abs(mean_return(episode)) < 1e-6;
  }
  counter.finish(play.seconds);
  if (sets) profile.sets = sets->evidence();
  if (profile.agents.empty()) return profile;
  profile.steps_per_turn = static_cast<double>(play.steps) / static_cast<double>(runner.turns()) /
                           static_cast<double>(env.count);
  profile.is_zero_sum = returns_cancel && std::ranges::any_of(profile.returns, [](double total) {
                          return total != 0;
                        });
  return profile;
}

double time_steps(const EnvOptions& env, double timeout) {
  RandomPlay play(env, {env.count, timeout, Seed(0), EnvPurpose::training});
  play.reset(Seed(0) / "profile");
  while (play.steps < usual_steps && play.seconds < usual_seconds / 10) {
    play.take_turn();
    play.runner.drain([](std::size_t, const Transition&) {});
  }
  return play.seconds / static_cast<double>(std::max<std::size_t>(play.steps, 1));
}

}  // namespace rltrain
