// A dataset is a safetensors file with D4RL's names, and one row a step.
#pragma once

#include "rl/spaces/spaces.hpp"

namespace rltrain::dataset_names {

inline constexpr const char* actions = "actions";
inline constexpr const char* rewards = "rewards";
inline constexpr const char* terminals = "terminals";
inline constexpr const char* timeouts = "timeouts";
inline constexpr const char* action_masks = "action_masks";
inline constexpr const char* next_action_masks = "next_action_masks";

/// The entry of the metadata that names the policy which took the steps, if it had a name.
inline constexpr const char* policy = "policy";

/// "observations", or "observations.KEY" for a part of a Dict or Tuple.
inline std::string observations(const ObservationPart& part) {
  return "observations" + part.name.substr(std::string_view("observation").size());
}
inline std::string next_observations(const ObservationPart& part) {
  return "next_" + observations(part);
}

}  // namespace rltrain::dataset_names
