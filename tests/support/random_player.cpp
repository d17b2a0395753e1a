#include "env/random_player.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/clock.hpp"
#include "base/error.hpp"

namespace rltrain {
namespace {

std::size_t draw_allowed(std::span<const float> mask, Random& random) {
  const auto forbidden = static_cast<std::size_t>(std::ranges::count(mask, 0));
  std::size_t skipped = random.below(mask.size() - forbidden);
  std::size_t choice = 0;
  while (mask[choice] == 0 || skipped-- > 0) ++choice;
  return choice;
}

}  // namespace

void draw_action(const Spaces& spaces, std::span<const float> mask, Random& random,
                 std::span<float> action) {
  auto cell = action.begin();
  for (const ActionPart& part : spaces.action) {
    if (part.is_discrete()) {
      *cell++ = static_cast<float>(mask.empty() ? random.below(part.choices)
                                                : draw_allowed(mask.first(part.choices), random));
      if (!mask.empty()) mask = mask.subspan(part.choices);
    }
    for (std::size_t i = 0; i < part.low.size(); ++i) {
      *cell++ = static_cast<float>(part.is_bounded(i) ? random.uniform(part.low[i], part.high[i])
                                                      : random.normal());
    }
  }
}

RandomPlayer::RandomPlayer(std::unique_ptr<Environment> played, std::size_t num_envs)
    : environment(std::move(played)),
      buffers(environment->spaces(), num_envs),
      randoms(num_envs),
      validator_(environment->spaces()),
      layout_(environment->spaces().row_layout()) {}

void RandomPlayer::reset(std::size_t env_index, Seed seed) try {
  environment->reset(env_index, seed, buffers.observations.view().row(env_index));
  validator_.observation(buffers.observations.view().row(env_index));
  randoms[env_index] = Random(seed / "actions");
} catch (const Failure& failure) {
  throw Failure(std::string("in a reset, ") + failure.what());
}

void RandomPlayer::step() try {
  const Spaces& spaces = environment->spaces();
  for (std::size_t env_index = 0; env_index < randoms.size(); ++env_index) {
    if (buffers.active[env_index] == 0) continue;
    const std::span<float> action = buffers.actions.view().row(env_index);
    const std::span<const float> row = buffers.observations.view().row(env_index);
    follows_teacher ? spaces.to_policy(layout_.teacher.of(row), action)
                    : draw_action(spaces, layout_.mask.of(row), randoms[env_index], action);
    spaces.to_environment(action, action);
  }
  ++steps;
  const Clock::time_point start = Clock::now();
  environment->step(buffers.view());
  seconds += seconds_between(start, Clock::now());
  validator_.results(buffers.view());
} catch (const Failure& failure) {
  throw Failure(fmt::format("at step {}, {}", steps, failure.what()));
}

}  // namespace rltrain
