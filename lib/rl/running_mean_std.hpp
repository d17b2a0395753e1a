#pragma once

#include <optional>
#include <span>
#include <vector>

#include "base/archive.hpp"
#include "base/matrix.hpp"

namespace rltrain {

/// The columns of an observation that must not be standardised one by one.
struct ColumnTies {
  struct Set {
    Range columns;
    std::size_t item_width;

    bool operator==(const Set&) const = default;
  };

  std::vector<Set> sets;     // All of a set's items share their statistics, so order cannot matter.
  std::vector<Range> masks;  // These keep mean 0 and variance 1, so that a 0 stays 0.

  bool operator==(const ColumnTies&) const = default;
};

/// The running mean and variance of each column of a stream of rows; 0 and 1 before the first.
///
/// New rows are first accumulated in an increment: their count, Σ(x - mean) and Σ(x - mean)².
/// Increments relative to the same mean can be added, so workers pool theirs with a plain sum.
class RunningMeanStd {
 public:
  explicit RunningMeanStd(std::size_t width = 0) : mean(width, 0.0), variance(width, 1.0) {}

  std::size_t width() const { return mean.size(); }
  std::size_t increment_size() const { return 1 + 2 * width(); }

  /// Reads the first `width()` columns of `rows`.
  void accumulate(ConstMatrix rows, std::span<double> increment) const;
  /// Merges an increment that `reference` accumulated. `reference` may be this object.
  void merge(std::span<const double> increment, const RunningMeanStd& reference);
  void apply(const ColumnTies& ties);
  void persist(const Archive& archive);

  bool operator==(const RunningMeanStd&) const = default;

  double count = 0;
  std::vector<double> mean;
  std::vector<double> variance;
};

/// The statistics that normalise a model's observations and rewards. Each has width 0 if unused.
struct Normalizers {
  RunningMeanStd observations;
  RunningMeanStd returns;
  /// For a categorical critic: a bound on the magnitude of every discounted return so far.
  std::optional<double> return_bound{};
  ColumnTies ties{};

  /// An increment is the observations' increment, then the returns' increment, and last the amount
  /// by which the largest new return exceeds the bound. Workers sum those amounts too, which may
  /// overshoot the largest return, but is never below it.
  std::size_t increment_size() const {
    return observations.increment_size() + returns.increment_size() + 1;
  }
  void merge(std::span<const double> increment, const Normalizers& reference);
  void persist(const Archive& archive);

  bool operator==(const Normalizers&) const = default;
};

}  // namespace rltrain
