// The first decision of `rltrain init`: the algorithm, and the shipped recipe to build on.
#pragma once

#include "env/probe/env_profile.hpp"

namespace rltrain {

enum class Recipe { none, cheap_steps, costly_steps, legged };

/// Whether the observation's pictures are too large to do without a CNN.
bool has_costly_picture(const Spaces& spaces);
/// The total number of elements in an observation's images.
std::size_t picture_size(const Spaces& spaces);

/// Whether a step is too fast to be worth learning from twice.
bool has_cheap_steps(const EnvProfile& profile);
/// Whether a step is slow enough to be worth an update from a replay.
bool has_slow_steps(const EnvProfile& profile);
/// Such as "a step takes 3 ms".
std::string describe_step_cost(const EnvProfile& profile);

/// What has been decided already.
struct GivenChoices {
  std::optional<std::string> algorithm;
  /// The run inherits its network and normalisers from `run.init_from`.
  bool has_initial_weights = false;
  /// False once hindsight has been refused for this environment.
  bool may_relabel = true;
  /// Under `eval.share_env`.
  bool has_one_copy = false;
  /// The task is the one that `init` writes for a robot with legs.
  bool walks = false;
  /// The recipe to build on, whatever the steps cost.
  std::optional<Recipe> recipe{};
};

struct AlgorithmChoice {
  std::string kind, reason;
  Recipe recipe = Recipe::none;
  bool uses_hindsight = false;
};

/// Throws UsageError if the given recipe has no algorithm for these actions.
AlgorithmChoice choose_algorithm(const EnvProfile& seen, const GivenChoices& given);

}  // namespace rltrain
