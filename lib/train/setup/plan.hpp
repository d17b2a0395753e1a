#pragma once

#include <optional>
#include <vector>

#include "base/error.hpp"
#include "net/architecture.hpp"
#include "train/setup/config.hpp"

namespace rltrain {

class Dataset;
struct Opponent;
struct Speaker;

/// One of a run's policies. Each has its own network, optimizer and normalisers.
struct PolicyPlan : PolicySpaces {
  Architecture architecture;
  /// The optimizer options of each parameter group, in the layout's order.
  std::vector<std::shared_ptr<const OptimizerOptions>> optimizers;
  /// The roles of the rollout's environments: one for each of the policy's agents in each copy.
  EnvRoles roles;
  /// Distinguishes the policy's tensors, metrics and seeds: its name if the run has several
  /// policies, and otherwise empty.
  std::string label;
  /// Maps the policy's actions to the environment's: the identity unless `rescales_actions`.
  ActionScale action_scale{};
  /// The policy's offline dataset. Null if it has none, and until `attach_data`.
  std::shared_ptr<const Dataset> data{};

  Archive within(const Archive& archive) const {
    return label.empty() ? archive : archive.within("policies").within(label);
  }
  Seed within(Seed seed) const { return label.empty() ? seed : seed / "policy" / label; }
};

/// A config and all that follows from it, before anything large is allocated.
struct Plan {
  Config config;
  /// In the order of their names.
  std::vector<PolicyPlan> policies;
  /// The held-out data in the training split, and in the scored splits. Both are empty unless the
  /// environments were probed.
  DataProvenance trained_on{}, scored_on{};
  /// The size of the largest split's dataset. Splits share much of their data, so sizes are not
  /// summed.
  double dataset_bytes = 0;
  /// A mistake in the environments' datasets or in [data], for which a new run is refused.
  std::string data_defect{};
  /// For back-translation. Null until `attach_speaker`, since only training needs it.
  std::shared_ptr<const Speaker> speaker{};
  /// The opponent of `eval.opponent`. Null until `attach_opponent`.
  std::shared_ptr<const Opponent> opponent{};

  /// The only policy, for code that supports just one. Every single-agent run has exactly one.
  const PolicyPlan& policy() const {
    check_equal(policies.size(), 1);
    return policies.front();
  }
  /// The index of the policy with this name, or of the only policy if `name` is unset. Throws
  /// UsageError, mentioning `option`.
  std::size_t find_policy(const std::optional<std::string>& name, const std::string& option) const;
  RunSpaces spaces() const { return {policies.begin(), policies.end()}; }
  bool is_multi_agent() const { return !policies.front().agents.empty(); }
  /// Summed over all policies.
  std::size_t parameter_count() const;
  /// All policies have the same back end.
  const Architecture& any_architecture() const { return policies.front().architecture; }
  Seed seed() const { return Seed(static_cast<std::uint64_t>(config.run.seed)); }
  /// Whether a Gaussian policy's [-1, 1] is mapped to the bounds. A squashed policy maps its own.
  bool rescales_actions() const;
  /// Whether some policy has real actions, and does not squash them.
  bool has_gaussian_actions() const;
};

/// Asks the environments for their spaces, unless `saved_spaces` gives those of a checkpoint.
/// Throws UsageError.
Plan make_plan(Config config, const std::optional<RunSpaces>& saved_spaces = std::nullopt);
Plan make_plan(Config config, const Spaces& spaces);

/// Gives `plan` an edited copy of its resolved config, which must leave the spaces as they are.
void replan(Plan& plan, const Value& edited);

/// Throws UsageError unless the network's back end is available. Inspecting or exporting a network
/// does not need one.
void require_backend(const Plan& plan);

/// Creates a batch of `env`, which is [env] or one of the splits. A Failure names its id.
std::unique_ptr<Environment> create_environment(const EnvOptions& env, const EnvRequest& request);

/// Builds the EnvRequest for `purpose`. `worker` is set for training.
EnvRequest env_request(const Config& config, std::size_t num_envs,
                       EnvPurpose purpose = EnvPurpose::evaluation,
                       std::optional<std::size_t> worker = std::nullopt);

/// For each policy in `trained`, the indices of its agents in `agents`, which may differ from the
/// agents in training. Throws KeyError about `key` unless the policies can act for them.
std::vector<std::vector<std::size_t>> seat_policies(const Config& config, const RunSpaces& trained,
                                                    const Agents& agents, const std::string& key);

/// Throws KeyError about `key`, which is for two-player games, unless there are two `players`.
void require_two_players(const EnvOptions& env, std::size_t players, const std::string& key);

/// Throws KeyError about `key` unless a policy for `trained` can act in `env`. Bounds may differ.
void require_same_shapes(const Spaces& trained, const Spaces& env, const std::string& key);

}  // namespace rltrain
