#include "rl/goals.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.hpp"

namespace rltrain {

GoalColumns goal_columns(const Spaces& spaces) {
  const auto find = [&](std::string_view key) {
    const auto part = std::ranges::find(spaces.observation, fmt::format("observation.{}", key),
                                        &ObservationPart::name);
    if (part == spaces.observation.end())
      throw Failure(fmt::format("the observation has no part '{}'", key));
    if (part->type == ObservationPart::Type::byte)
      throw Failure(fmt::format("'{}' is bytes, which need env.bytes_as_floats = true", key));
    return static_cast<std::size_t>(part - spaces.observation.begin());
  };
  const std::size_t achieved = find("achieved_goal"), desired = find("desired_goal");
  const ObservationPart &one = spaces.observation[achieved], &other = spaces.observation[desired];
  if (one.shape != other.shape || one.type != other.type)
    throw Failure("'achieved_goal' and 'desired_goal' differ in shape or type");
  const RowLayout layout = spaces.row_layout();
  return {layout.parts[achieved], layout.parts[desired]};
}

}  // namespace rltrain
