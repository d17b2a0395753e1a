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
  /// The roles of its rollout's environments: one for each of its agents in each copy.
  EnvRoles roles;
  /// What sets its tensors, metrics and seeds apart: its name if the run has several policies, and
  /// otherwise nothing.
  std::string label;
  /// From its actions to the environment's: the identity, unless the plan `rescales_actions`.
  ActionScale action_scale{};
  /// Its share of [data]. Null without any, and until `attach_data`.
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
  /// The size of the largest split's dataset. Splits share much of their data, so it is no sum.
  double dataset_bytes = 0;
  /// A mistake in the environments' datasets or in [data], for which a new run is refused.
  std::string data_defect{};
  /// For back-translation. Null until `attach_speaker`, since only training needs it.
  std::shared_ptr<const Speaker> speaker{};
  /// The opponent of `eval.opponent`. Null until `attach_opponent`.
  std::shared_ptr<const Opponent> opponent{};

  /// For what works only with one policy, as every run with one agent has.
  const PolicyPlan& policy() const {
    check_equal(policies.size(), 1);
    return policies.front();
  }
  /// The position of the policy with this name, or without one of the only policy. Throws
  /// UsageError, which speaks of `option`.
  std::size_t find_policy(const std::optional<std::string>& name, const std::string& option) const;
  RunSpaces spaces() const { return {policies.begin(), policies.end()}; }
  bool is_multi_agent() const { return !policies.front().agents.empty(); }
  /// Over all policies.
  std::size_t parameter_count() const;
  /// All policies have the same back end.
  const Architecture& any_architecture() const { return policies.front().architecture; }
  Seed seed() const { return Seed(static_cast<std::uint64_t>(config.run.seed)); }
  /// Whether a Gaussian policy's -1 to 1 is mapped to the bounds. One that squashes does so itself.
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

/// For each of `trained`, the positions of its agents among `agents`, which may be other ones than
/// it was trained with. Throws KeyError about `key` unless it can act for them.
std::vector<std::vector<std::size_t>> seat_policies(const Config& config, const RunSpaces& trained,
                                                    const Agents& agents, const std::string& key);

/// Throws KeyError about `key`, which is for two-player games, unless there are two `players`.
void require_two_players(const EnvOptions& env, std::size_t players, const std::string& key);

/// Throws KeyError about `key` unless a policy for `trained` can act in `env`. Bounds may differ.
void require_same_shapes(const Spaces& trained, const Spaces& env, const std::string& key);

}  // namespace rltrain
