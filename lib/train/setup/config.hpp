#pragma once

#include <map>
#include <memory>

#include "algo/algorithm.hpp"
#include "config/layers.hpp"
#include "env/options.hpp"
#include "net/options.hpp"
#include "optim/options.hpp"
#include "sync/options.hpp"
#include "train/setup/agents.hpp"
#include "train/setup/options.hpp"

namespace rltrain {

/// A resolved config. Resolving twice gives two configs that share no objects.
struct Config : Options {
  RunOptions run;
  std::shared_ptr<EnvOptions> env;
  NetworkOptions network;
  std::shared_ptr<AlgorithmOptions> algorithm;
  std::shared_ptr<OptimizerOptions> optimizer;
  std::shared_ptr<SyncOptions> sync;
  std::optional<DatasetOptions> data;
  std::optional<BackTranslationOptions> back_translation;
  std::optional<AgentOptions> agents;
  std::optional<SelfPlayOptions> self_play;
  EvalOptions eval;
  CheckpointOptions checkpoint;
  LogOptions log;

  /// The environment options of each split that `eval` can name, and the splits that a run scores.
  std::map<std::string, std::shared_ptr<EnvOptions>, std::less<>> splits;
  Names scored_splits;
  /// The optimizer options of each group in [optimizer.groups], laid over [optimizer].
  std::map<std::string, std::shared_ptr<OptimizerOptions>, std::less<>> optimizer_groups;

  /// Every key that has a value, with its origin. Resolving this gives the same config.
  Value resolved;
  /// Messages for the user, such as settings that were dropped when the layers were merged.
  Names notices;

  void declare(Fields& fields) override;
  void validate(const std::string& path) const override;
  /// The roles of a worker's copies of the environment.
  EnvRoles env_roles() const { return algorithm->env_roles(env->count); }
  bool is_offline() const { return data && data->use == DatasetOptions::Use::only; }
  /// The metrics that evaluations have, besides the environment's own.
  Names evaluation_metrics() const;
  /// The name under which an environment's metric is reported: `name`, or "env_" + `name` if it
  /// clashes with one of rltrain's metrics.
  std::string reported_name(const std::string& name) const;
  Names split_names() const;
  /// The environment options of a split. `holdout_split` uses those of `eval.split`.
  const EnvOptions& env_of(std::string_view split) const;
  bool names_foreign_code() const;
  bool needs_trust() const { return names_foreign_code() || !network.foreign_code().empty(); }
  /// The notices, and the sync strategy's warnings for this number of ranks.
  Names warnings(std::size_t ranks) const;
};

/// Lays `layers` over the defaults. Throws UsageError with the file, the line and a suggestion.
Config resolve_config(const Layers& layers);

/// Throws KeyError if `env`, a table at `path` that is only for evaluation, sets a key that
/// evaluation ignores.
void refuse_training_keys(const Value& env, const std::string& path);

/// The keys of [env] that change observations or actions outside the policy, so that whoever uses
/// the policy must apply them: any `preset`, `wrappers` and `action_repeat`.
Value outside_policy(const Config& config);

/// Whether the user wrote this value of a resolved config, which is otherwise a default.
bool is_set_by_user(const Value* value);

/// `config`, read again from an edited copy of its resolved table.
Config reread(Config config, const Value& edited);

/// The config in a checkpoint, as a layer. `name` is what errors call it.
Value saved_layer(const std::string& toml, const std::string& name);

/// The default layer of every config with this algorithm.
Value default_layer(const AlgorithmOptions& algorithm);

}  // namespace rltrain
