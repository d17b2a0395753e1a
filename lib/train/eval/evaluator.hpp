#pragma once

#include <vector>

#include "base/heartbeat.hpp"
#include "train/eval/beam_search.hpp"
#include "train/loop/env_runner.hpp"
#include "train/setup/weights.hpp"

namespace rltrain {

/// An episode depends only on the seed, the split and its own number, whatever runs beside it.
struct EvalRequest {
  std::string split;  // One of the config's, or `holdout_split`.
  /// Of a finite split, so many items at even intervals.
  std::size_t episodes;
  Mode mode;
  std::size_t beam_width;
  Seed seed;
  /// What to keep of each episode, in a finite split.
  std::optional<EpisodeArtifact> artifact{};
};

/// Raw, for each episode in order.
struct EvalResult {
  std::vector<double> returns;
  std::vector<double> lengths;
  /// The environment's own.
  std::vector<Value> reports{};
  Value::Array artifacts{};

  /// A table with each of `metric_names`, then the mean of each name in the reports that have it.
  Value metrics() const;
  /// For the log, if `eval.max_steps` cut any episode short.
  std::optional<std::string> warning(const EvalOptions& options) const;
};

/// Plays trials in one split's environments, which it keeps, since some are slow to start.
class Evaluator {
 public:
  /// The batch is always `eval.count` large, since a BLAS may round differently for another shape.
  Evaluator(const Plan& plan, std::string_view split, Heartbeat& heartbeat);
  /// In an environment of the caller's making.
  Evaluator(const Plan& plan, std::string_view split, Heartbeat& heartbeat,
            std::unique_ptr<Environment> environment, std::size_t num_envs);

  /// Null unless the split is finite.
  const EpisodeDataset* dataset() const { return runner_.environment().dataset(); }
  /// The trial that the plan's own evaluations run here, under this name.
  EvalRequest default_request(std::string_view split) const;
  /// Throws KeyError for a beam search that cannot be.
  EvalResult score(const Weights& weights, const EvalRequest& request);

 private:
  BeamSearch make_search(const EvalRequest& request);

  const Plan& plan_;
  Heartbeat& heartbeat_;
  EnvRunner runner_;
};

}  // namespace rltrain
