#include "metrics/recorder.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/matrix.hpp"

namespace rltrain {

Recorder::Metric Recorder::declare(std::string name) {
  name += suffix_;
  if (const auto [entry, is_new] = positions_.try_emplace(name, names_.size()); !is_new)
    return {entry->second};
  names_.push_back(std::move(name));
  totals_.resize(2 * names_.size());
  return {names_.size() - 1};
}

void Recorder::persist(const Archive& archive) {
  for (std::size_t i = 0; i < names_.size(); ++i) {
    const std::string name = "metrics." + names_[i];
    if (archive.is_loading() ? archive.contains(name) : weight({i}) > 0)
      archive.array(name, Range{2 * i, 2}.of(totals_));
  }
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
