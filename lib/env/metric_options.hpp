// The [env.metrics] table.
#pragma once

#include "config/fields.hpp"

namespace rltrain {

/// A number that the environment reports at each step, and how an episode's are reduced to one.
struct EpisodeMetric {
  std::string name;
  std::string reduction;  // sum, mean, max or last.
};

class MetricOptions {
 public:
  void declare(Fields& fields);
  std::vector<EpisodeMetric> list() const;
  /// The names of those that are summed.
  Names sums() const;

 private:
  Value table_;  // Null if unset.
};

}  // namespace rltrain
