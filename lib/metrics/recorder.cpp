#include "metrics/recorder.hpp"

#include <algorithm>

#include "base/error.hpp"

namespace rltrain {

Recorder::Metric Recorder::declare(std::string name) {
  if (const auto known = std::ranges::find(names_, name); known != names_.end())
    return {static_cast<std::size_t>(known - names_.begin())};
  names_.push_back(std::move(name));
  totals_.resize(2 * names_.size());
  return {names_.size() - 1};
}

void Recorder::clear() { std::ranges::fill(totals_, 0.0); }

Value Recorder::means(std::span<const double> totals) const {
  check_equal(totals.size(), totals_.size());
  Value means = Value::table();
  for (std::size_t i = 0; i < names_.size(); ++i) {
    if (totals[2 * i + 1] > 0) means.set(names_[i], totals[2 * i] / totals[2 * i + 1]);
  }
  return means;
}

}  // namespace rltrain
