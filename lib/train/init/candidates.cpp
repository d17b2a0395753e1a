#include "train/init/candidates.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "config/layers.hpp"

namespace rltrain {
namespace {

Candidate changed(Candidate candidate, std::string_view change, const Names& assignments) {
  candidate.name += fmt::format("{}{}", change_joint, change);
  assign(candidate.changes, parse_assignments(assignments));
  return candidate;
}

/// `init` looks 100 steps ahead unless a time limit is near. Long episodes may need more, and any
/// others less.
Candidate with_other_horizon(const Candidate& candidate, const EnvProfile& seen) {
  const bool is_long = seen.lengths.empty() || std::ranges::max(seen.lengths) > 100;
  return is_long ? changed(candidate, "a longer horizon", {"algorithm.gamma=0.999"})
                 : changed(candidate, "a shorter horizon", {"algorithm.gamma=0.9"});
}

/// Between the fast and the careful PPO: Muon and layer norm, but no memory, and several epochs.
/// Without an entropy bonus, a Gaussian policy narrows as soon as that pays.
Candidate thorough_ppo(const EnvProfile& seen) {
  const bool has_choices = std::ranges::any_of(seen.spaces.action, &ActionPart::is_discrete);
  Names assignments{"network={memory='none', hidden=[64, 64], shared=false}", "algorithm.epochs=3",
                    "optimizer.lr.from=0.01",
                    has_choices ? "algorithm.entropy.from=0.01" : "algorithm.entropy=0"};
  if (seen.agents.empty()) assignments.emplace_back("env.count=32");
  return {"thorough PPO", Recipe::cheap_steps, parse_assignments(assignments)};
}

}  // namespace

std::vector<Candidate> list_candidates(const EnvProfile& seen, const GivenChoices& given) {
  const AlgorithmChoice own = choose_algorithm(seen, given);
  const Value unchanged = Value::table();
  // A walk needs all the steps that it can get, and initial weights fix the network.
  if (own.recipe == Recipe::legged || given.has_initial_weights)
    return {{own.kind, own.recipe, unchanged}};
  if (given.algorithm.value_or("ppo") != "ppo") {
    const Candidate asked{own.kind, own.recipe, unchanged};
    return {asked, with_other_horizon(asked, seen),
            changed(asked, "memory", {"network.memory=gru"})};
  }

  const Candidate careful{"careful PPO", Recipe::none, unchanged};
  const Candidate off_policy{"off-policy", Recipe::costly_steps, unchanged};
  const Candidate remembering = changed(careful, "memory", {"network.memory=gru"});
  const Candidate exploring =
      changed(careful, "more exploration", {"algorithm.entropy={from=0.05, to=0}"});
  if (has_costly_picture(seen.spaces) || given.has_one_copy) {
    std::vector<Candidate> all{careful, with_other_horizon(careful, seen), remembering, exploring};
    if (own.recipe == Recipe::costly_steps) all.insert(all.begin(), off_policy);
    return all;
  }

  const Candidate fast{"fast PPO + memory", Recipe::cheap_steps, unchanged};
  const Candidate forgetful{"fast PPO", Recipe::cheap_steps,
                            parse_assignments({"network={memory='none', hidden=[32, 32]}"})};
  const Candidate large =
      changed(fast, "size and epochs",
              {"network.hidden=[96]", "algorithm.epochs=3", "optimizer.lr.from=0.01"});
  const Candidate thorough = thorough_ppo(seen);
  std::vector<Candidate> all{fast,
                             thorough,
                             large,
                             careful,
                             forgetful,
                             remembering,
                             with_other_horizon(thorough, seen),
                             off_policy,
                             exploring};
  const bool has_sets = std::ranges::any_of(
      seen.sets, [&](const ItemEvidence& set) { return set.is_set(seen.spaces); });
  if (has_sets)
    all.insert(all.begin() + 3,
               changed(large, "a flat network", {"network={items=[], score_items=false}"}));
  const auto first = std::ranges::find(all, own.recipe, &Candidate::recipe);
  std::rotate(all.begin(), first, first + 1);
  return all;
}

void respect_overrides(std::vector<Candidate>& candidates, const Value& overrides) {
  const bool has_layers = overrides.find_path("network.layers") != nullptr;
  const auto is_fixed = [&](const std::string& key) {
    return overrides.find_path(key) != nullptr || (has_layers && key.starts_with("network."));
  };
  std::erase_if(candidates, [&](const Candidate& candidate) {
    // A candidate is still itself with the user's number of copies.
    return std::ranges::any_of(flatten(candidate.changes), [&](const Value::Member& change) {
      return change.key != "env.count" && is_fixed(change.key);
    });
  });
  if (!is_fixed("network.memory")) return;
  const std::string memory = fmt::format("{}memory", change_joint);
  for (Candidate& candidate : candidates) {
    if (const std::size_t at = candidate.name.find(memory); at != std::string::npos)
      candidate.name.erase(at, memory.size());
  }
}

}  // namespace rltrain
