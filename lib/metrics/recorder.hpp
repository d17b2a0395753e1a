#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "base/archive.hpp"
#include "base/text/strings.hpp"
#include "base/value.hpp"

namespace rltrain {

/// Accumulates the means of named metrics between two logging points, at two additions a value.
class Recorder {
 public:
  struct Metric {
    std::size_t index;
  };

  /// Every worker declares the same metrics in the same order, before training starts. A name may
  /// be declared again.
  Metric declare(std::string name);

  /// Appends `suffix` to the names that are declared from now on.
  void set_suffix(std::string suffix) { suffix_ = std::move(suffix); }

  void record(Metric metric, double value, double weight = 1) {
    totals_[2 * metric.index] += weight * value;
    totals_[2 * metric.index + 1] += weight;
  }

  double sum(Metric metric) const { return totals_[2 * metric.index]; }
  double weight(Metric metric) const { return totals_[2 * metric.index + 1]; }

  /// Empties this recorder, and lets it record the metrics that `other` has declared.
  void start_like(const Recorder& other) { totals_.assign(other.totals_.size(), 0); }
  /// Adds what `other` has recorded. Its metrics must be a prefix of this recorder's.
  void add(const Recorder& other) {
    for (std::size_t i = 0; i < other.totals_.size(); ++i) totals_[i] += other.totals_[i];
  }

  /// A weighted sum and a total weight for each metric. Adding several workers' totals pools them.
  std::span<double> totals() { return totals_; }
  void clear();
  /// Saves or loads "metrics.NAME" for each metric that has been recorded since the last `clear`.
  void persist(const Archive& archive);

  /// The means in pooled `totals`, by name. What was never recorded is absent, not 0.
  Value means(std::span<const double> totals) const;

 private:
  Names names_;
  std::map<std::string, std::size_t> positions_;  // In `names_`.
  std::string suffix_;
  std::vector<double> totals_;
};

}  // namespace rltrain
