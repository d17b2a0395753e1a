// The [env.metrics] table.
#pragma once

#include "config/fields.hpp"

namespace rltrain {

/// A number that the environment reports at each step, and its reduction over an episode.
struct EpisodeMetric {
  std::string name;
  std::string reduction;  // sum, mean, max or last.
};

class MetricOptions {
 public:
  void declare(Fields& fields);
  std::vector<EpisodeMetric> list() const;
  /// The names of the metrics whose reduction is "sum".
  Names sums() const;

 private:
  Value table_;  // Null if unset.
};

}  // namespace rltrain
