#include "train/init/algorithm_choice.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.hpp"
#include "net/inputs.hpp"

namespace rltrain {
namespace {

/// A step faster than `cheap_step` seconds is not worth learning from twice. One slower than
/// `slow_step` is worth an update of the costly recipe.
constexpr double cheap_step = 20e-6, slow_step = 1e-3;

bool has_goal_parts(const EnvProfile& seen) {
  return std::ranges::count(seen.spaces.observation, "observation.achieved_goal",
                            &ObservationPart::name) > 0;
}

bool is_bounded_reals(const ActionPart& part) {
  bool is_bounded = !part.is_discrete();
  for (std::size_t i = 0; i < part.low.size(); ++i) is_bounded &= part.is_bounded(i);
  return is_bounded;
}

/// The algorithm that learns these actions from a replay, if one does.
std::optional<std::string> off_policy_kind(const EnvProfile& seen) {
  const std::vector<ActionPart>& action = seen.spaces.action;
  if (std::ranges::all_of(action, is_bounded_reals)) return "sac";
  if (seen.agents.empty() && action.size() == 1 && action[0].is_discrete()) return "dqn";
  return std::nullopt;
}

}  // namespace

std::size_t picture_size(const Spaces& spaces) {
  std::size_t size = 0;
  for (const ObservationPart& part : spaces.observation) size += is_image(part) ? part.size() : 0;
  return size;
}

bool has_costly_picture(const Spaces& spaces) { return picture_size(spaces) > 1000; }

bool has_cheap_steps(const EnvProfile& profile) { return profile.seconds_per_step < cheap_step; }

bool has_slow_steps(const EnvProfile& profile) { return profile.seconds_per_step > slow_step; }

std::string describe_step_cost(const EnvProfile& profile) {
  const double seconds = profile.seconds_per_step;
  return seconds >= 1e-3 ? fmt::format("a step takes {:.3g} ms", seconds * 1e3)
                         : fmt::format("a step takes {:.3g} microseconds", seconds * 1e6);
}

AlgorithmChoice choose_algorithm(const EnvProfile& seen, const GivenChoices& given) {
  const bool has_goals = given.may_relabel && has_goal_parts(seen);
  // Where steps are cheap and random play finds a goal, PPO gets there sooner than hindsight.
  const bool needs_hindsight =
      has_goals && (!has_cheap_steps(seen) || seen.rewards.low == seen.rewards.high);
  const bool is_slow = has_slow_steps(seen);
  const bool is_small = !has_costly_picture(seen.spaces);
  const std::optional<std::string> off_policy = off_policy_kind(seen);

  if (given.walks && !given.has_initial_weights && given.algorithm.value_or("ppo") == "ppo")
    return {"ppo", "it learns to walk soonest", Recipe::legged};
  AlgorithmChoice choice{"ppo", "it takes any actions, and needs little tuning"};
  if (given.algorithm) {
    choice = {*given.algorithm, "as asked"};
  } else if (given.recipe) {
    if (given.recipe == Recipe::costly_steps && !off_policy)
      throw UsageError("no off-policy algorithm takes its actions");
    if (given.recipe == Recipe::costly_steps)
      choice = {*off_policy, "it learns from each step many times"};
  } else if (off_policy && is_small && needs_hindsight) {
    choice = {*off_policy, "hindsight needs a replay"};
  } else if (off_policy && is_small && is_slow) {
    choice = {*off_policy, "it learns from each step many times"};
  }
  const bool is_categorical = choice.kind == "sac" || choice.kind == "td3" || choice.kind == "dqn";
  choice.uses_hindsight = has_goals && (is_categorical || choice.kind == "td7");
  if (given.recipe == Recipe::costly_steps && !is_categorical)
    throw UsageError("the recipe is not for " + choice.kind);
  if (given.recipe) choice.recipe = *given.recipe;
  if (given.recipe || given.has_initial_weights || !is_small) return choice;
  if (choice.kind == "ppo" && has_cheap_steps(seen) && !given.has_one_copy)
    choice.recipe = Recipe::cheap_steps;
  if (is_categorical && (is_slow || choice.uses_hindsight)) choice.recipe = Recipe::costly_steps;
  return choice;
}

}  // namespace rltrain
