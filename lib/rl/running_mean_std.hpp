#pragma once

#include <span>
#include <vector>

#include "base/archive.hpp"

namespace rltrain {

/// The running mean and variance of each column of a stream of rows; 0 and 1 before the first.
///
/// New rows are first tallied in an increment: their count, Σ(x - mean) and Σ(x - mean)². Those
/// tallied against equal moments pool by addition, which is all that workers need to do.
class RunningMeanStd {
 public:
  explicit RunningMeanStd(std::size_t width = 0) : mean(width, 0.0), variance(width, 1.0) {}

  std::size_t width() const { return mean.size(); }
  std::size_t increment_size() const { return 1 + 2 * width(); }

  void accumulate(std::span<const float> row, std::span<double> increment) const;
  /// Takes in an increment that was tallied against `centre`, which may be this.
  void merge(std::span<const double> increment, const RunningMeanStd& centre);
  void persist(const Archive& archive);

  bool operator==(const RunningMeanStd&) const = default;

  double count = 0;
  std::vector<double> mean;
  std::vector<double> variance;
};

/// The moments that a model's inputs and rewards are scaled by. Each has width 0 if unused.
struct Normalizers {
  RunningMeanStd observations;
  RunningMeanStd returns;

  /// An increment is that of `observations`, then that of `returns`.
  std::size_t increment_size() const {
    return observations.increment_size() + returns.increment_size();
  }
  void merge(std::span<const double> increment, const Normalizers& centre);
  void persist(const Archive& archive);

  bool operator==(const Normalizers&) const = default;
};

}  // namespace rltrain
