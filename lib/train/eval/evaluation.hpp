#pragma once

#include <string>
#include <vector>

#include "base/value.hpp"

namespace rltrain {

/// One checkpoint's metrics on one split: an entry of `evaluations` in results.json.
struct Evaluation {
  std::int64_t step = 0;
  double seconds = 0;
  std::string split;
  Value metrics;
  double cpu_seconds = 0;  // RunStats::cpu_seconds at that step.
};

Value to_value(const Evaluation& evaluation);
std::vector<Evaluation> evaluations_from_value(const Value& array);

}  // namespace rltrain
