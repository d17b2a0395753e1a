#pragma once

#include <vector>

#include "base/heartbeat.hpp"
#include "train/weights.hpp"

namespace rltrain {

/// An episode depends only on the seed, the split and its own number, whatever runs beside it.
struct Trial {
  std::string split;  // One of the config's, or `holdout_split`.
  std::size_t episodes;
  Mode mode;
  Seed seed;
  /// The batch is always this large, since a BLAS may round differently for another shape.
  std::size_t slots = 10;
};

/// The trial that the plan's own evaluations run on `split`.
Trial trial_of(const Plan& plan, std::string_view split);

/// Raw, for each episode in order.
struct Score {
  std::vector<double> returns;
  std::vector<double> lengths;

  /// A table with each of `metric_names`.
  Value metrics() const;
};

Score evaluate(const Plan& plan, const Weights& weights, const Trial& trial, Heartbeat& heartbeat);

}  // namespace rltrain
