#include "env/env_profile.hpp"

#include <utility>

#include "env/random_player.hpp"

namespace rltrain {
namespace {

/// It plays this long, and while few episodes have ended, up to five times as long.
constexpr std::size_t usual_steps = 20'000;
constexpr double usual_seconds = 2;
constexpr std::size_t enough_episodes = 10;

void add_observation(std::span<const float> row, const RowLayout& layout, EnvProfile& profile) {
  for (std::size_t i = 0; i < profile.parts.size(); ++i) {
    const ObservationPart& part = profile.spaces.observation[i];
    const std::span<const float> cells = layout.parts[i].of(row);
    if (part.type == ObservationPart::Type::byte) {
      const auto [low, high] = std::ranges::minmax(std::span(bytes_in(cells), part.size()));
      for (const double end : {low, high}) profile.parts[i].add(end);
    } else {
      for (const float value : cells) profile.parts[i].add(value);
    }
  }
}

}  // namespace

EnvProfile profile_env(const EnvOptions& env, double timeout) {
  RandomPlayer player(env.create({env.count, timeout, Seed(0), EnvPurpose::training}), env.count);
  EnvProfile profile{player.environment->spaces()};
  profile.parts.resize(profile.spaces.observation.size());
  const RowLayout layout = profile.spaces.row_layout();
  std::vector<std::size_t> lengths(env.count);
  std::vector<double> returns(env.count);
  for (std::size_t i = 0; i < env.count; ++i) player.reset(i, Seed(0) / "profile" / i);

  const StepBuffers& step = player.buffers;
  for (std::size_t scale = 1;
       player.steps * std::min<std::size_t>(env.count, 4) < scale * usual_steps &&
       player.seconds < static_cast<double>(scale) * usual_seconds;
       scale = profile.lengths.size() < enough_episodes ? 5 : 1) {
    player.step();
    for (std::size_t i = 0; i < env.count; ++i) {
      add_observation(step.observations.view().row(i), layout, profile);
      if (step.dones[i] == DoneType::reset) continue;
      ++profile.steps;
      ++lengths[i];
      profile.rewards.add(step.rewards[i]);
      profile.rewarded_steps += step.rewards[i] != 0 ? 1 : 0;
      returns[i] += step.rewards[i];
      if (step.dones[i] == DoneType::none) continue;
      profile.truncations += step.dones[i] == DoneType::truncated ? 1 : 0;
      profile.lengths.push_back(static_cast<double>(std::exchange(lengths[i], 0)));
      profile.returns.push_back(std::exchange(returns[i], 0));
    }
  }
  profile.longest_unfinished = std::ranges::max(lengths);
  profile.seconds_per_step = player.seconds / static_cast<double>(profile.steps);
  return profile;
}

}  // namespace rltrain
