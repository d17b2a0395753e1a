#pragma once

#include <span>
#include <string>
#include <vector>

#include "base/text/strings.hpp"
#include "base/value.hpp"

namespace rltrain {

/// Means of named quantities between two logging points. Recording is two additions.
class Recorder {
 public:
  struct Metric {
    std::size_t index;
  };

  /// Every worker declares the same metrics in the same order, before training starts. Checkpoints
  /// store the totals by position, so a release's order is frozen. A name may be declared again.
  Metric declare(std::string name);

  void record(Metric metric, double value, double weight = 1) {
    totals_[2 * metric.index] += weight * value;
    totals_[2 * metric.index + 1] += weight;
  }

  /// Sums and weights. Those of several workers pool by addition.
  std::span<double> totals() { return totals_; }
  void clear();

  /// The means in pooled `totals`, by name. What was never recorded is absent, not 0.
  Value means(std::span<const double> totals) const;

 private:
  Names names_;
  std::vector<double> totals_;
};

}  // namespace rltrain
