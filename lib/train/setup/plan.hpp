#pragma once

#include <optional>
#include <vector>

#include "net/architecture.hpp"
#include "train/setup/config.hpp"

namespace rltrain {

/// A config and all that follows from it, before anything large is allocated.
struct Plan {
  Config config;
  Spaces spaces;
  Architecture architecture;
  /// For each of the layout's groups.
  std::vector<std::shared_ptr<const OptimizerOptions>> optimizers;
  /// The held-out data in the training split, and in the scored splits. Both are empty unless the
  /// environments were probed.
  DataProvenance trained_on{}, scored_on{};

  Seed seed() const { return Seed(static_cast<std::uint64_t>(config.run.seed)); }
};

/// Asks the environments for their spaces, unless `saved_spaces` gives those of a checkpoint.
/// Throws UsageError.
Plan make_plan(Config config, const std::optional<Spaces>& saved_spaces = std::nullopt);

/// Throws UsageError unless the network can run here. Looking at it or exporting it needs no such
/// thing.
void require_backend(const Plan& plan);

/// `env` is the config's own or one of its splits. A Failure names it.
std::unique_ptr<Environment> create_environment(const Config& config, const EnvOptions& env,
                                                std::size_t num_envs);

/// Throws KeyError unless a beam search can run in `environment`, which `env` made.
void require_searchable(const Config& config, const EnvOptions& env,
                        const Environment& environment);

/// Throws KeyError about `key` unless a policy for `trained` can act in `env`. Bounds may differ.
void require_same_shapes(const Spaces& trained, const Spaces& env, const std::string& key);

}  // namespace rltrain
