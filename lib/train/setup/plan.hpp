#pragma once

#include <optional>
#include <vector>

#include "net/architecture.hpp"
#include "train/setup/config.hpp"

namespace rltrain {

class Dataset;
struct Speaker;

/// A config and all that follows from it, before anything large is allocated.
struct Plan {
  Config config;
  Spaces spaces;
  Architecture architecture;
  /// The optimizer options of each parameter group, in the layout's order.
  std::vector<std::shared_ptr<const OptimizerOptions>> optimizers;
  /// The held-out data in the training split, and in the scored splits. Both are empty unless the
  /// environments were probed.
  DataProvenance trained_on{}, scored_on{};
  /// Of the largest of those splits' datasets. Splits share much of their data, so it is no sum.
  double dataset_bytes = 0;
  /// The first EpisodeDataset::defect of the probed environments, if any.
  std::string data_defect{};
  /// For back-translation. Null until `attach_speaker`, since only training needs it.
  std::shared_ptr<const Speaker> speaker{};
  /// That of [data]. Likewise null until `attach_data`.
  std::shared_ptr<const Dataset> data{};

  Seed seed() const { return Seed(static_cast<std::uint64_t>(config.run.seed)); }
  /// Whether a Gaussian policy's -1 to 1 is mapped to the bounds. One that squashes does so itself.
  bool rescales_actions() const;
};

/// Asks the environments for their spaces, unless `saved_spaces` gives those of a checkpoint.
/// Throws UsageError.
Plan make_plan(Config config, const std::optional<Spaces>& saved_spaces = std::nullopt);

/// Throws UsageError unless the network's back end is available. Inspecting or exporting a network
/// does not need one.
void require_backend(const Plan& plan);

/// Creates a batch of `env`, which is [env] or one of the splits. A Failure names its id.
/// `worker` is set for training.
std::unique_ptr<Environment> create_environment(const Config& config, const EnvOptions& env,
                                                std::size_t num_envs,
                                                EnvPurpose purpose = EnvPurpose::evaluation,
                                                std::optional<std::size_t> worker = std::nullopt);

/// `environment` as the plan's policy drives it: with rescaled actions, if the plan has them.
std::unique_ptr<Environment> adapt_actions(const Plan& plan,
                                           std::unique_ptr<Environment> environment,
                                           std::size_t num_envs);

/// Throws KeyError unless a beam search can run in `environment`, which `env` made.
void require_searchable(const Config& config, const EnvOptions& env,
                        const Environment& environment);

/// Throws KeyError about `key` unless a policy for `trained` can act in `env`. Bounds may differ.
void require_same_shapes(const Spaces& trained, const Spaces& env, const std::string& key);

}  // namespace rltrain
