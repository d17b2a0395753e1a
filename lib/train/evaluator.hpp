#pragma once

#include <vector>

#include "base/heartbeat.hpp"
#include "train/stepper.hpp"
#include "train/weights.hpp"

namespace rltrain {

/// An episode depends only on the seed, the split and its own number, whatever runs beside it.
struct Trial {
  std::string split;  // One of the config's, or `holdout_split`.
  std::size_t episodes;
  Mode mode;
  Seed seed;
};

/// The trial that the plan's own evaluations run on `split`.
Trial trial_of(const Plan& plan, std::string_view split);

/// Raw, for each episode in order.
struct Score {
  std::vector<double> returns;
  std::vector<double> lengths;
  /// The environment's own.
  std::vector<Value> reports;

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
            std::unique_ptr<Environment> environment, std::size_t slots);

  Score score(const Weights& weights, const Trial& trial);

 private:
  const Plan& plan_;
  Stepper stepper_;
};

}  // namespace rltrain
