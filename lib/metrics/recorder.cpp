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

Recorder::Metric Recorder::declare_optional(std::string name) {
  if (!positions_.contains(name + suffix_)) optional_.insert(names_.size());
  return declare(std::move(name));
}

void Recorder::persist(const Archive& archive) {
  std::vector<std::size_t> positions;
  for (std::size_t i = 0; i < names_.size(); ++i) {
    const std::string name = "metrics." + names_[i];
    if (!optional_.contains(i)) {
      positions.insert(positions.end(), {2 * i, 2 * i + 1});
    } else if (archive.is_loading() ? archive.contains(name) : weight({i}) > 0) {
      archive.array(name, Range{2 * i, 2}.of(totals_));
    }
  }
  std::vector<double> totals(positions.size());
  for (std::size_t i = 0; i < totals.size(); ++i) totals[i] = totals_[positions[i]];
  archive.array("metrics", totals);
  for (std::size_t i = 0; i < totals.size(); ++i) totals_[positions[i]] = totals[i];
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
