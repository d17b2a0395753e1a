#include "train/loop/info_watch.hpp"

#include <fmt/format.h>

#include <cmath>
#include <utility>

#include "base/os/env_log.hpp"

namespace rltrain {

InfoWatch::InfoWatch(std::string policy, const std::vector<InfoKey>& keys, const Spaces& spaces)
    : policy_(std::move(policy)) {
  std::size_t column = spaces.row_layout()[Role::info].offset;
  for (const InfoKey& key : keys)
    absent_.push_back({key.name, std::exchange(column, column + key.width)});
}

void InfoWatch::observe(const Rollout& rollout) {
  constexpr std::size_t steps_before_warning = 1000;
  for (std::size_t env_index = 0; env_index < rollout.num_envs() && !absent_.empty(); ++env_index) {
    for (std::size_t t = 0; t < rollout.lengths[env_index]; ++t, ++steps_) {
      const std::span<const float> row = rollout.observation(t, env_index);
      std::erase_if(absent_, [&](const Target& target) { return !std::isnan(row[target.column]); });
      has_seen_ending_ |= rollout.done(t, env_index) != DoneType::none;
    }
  }
  if (steps_ < steps_before_warning || !has_seen_ending_) return;
  for (const Target& target : std::exchange(absent_, {})) {
    warn_once(
        fmt::format("no agent of the policy '{}' has given info.{}, so that policy learns "
                    "nothing from this auxiliary target",
                    policy_, target.name));
  }
}

}  // namespace rltrain
