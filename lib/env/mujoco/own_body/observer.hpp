#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/random.hpp"
#include "env/mujoco/own_body/selection.hpp"
#include "env/mujoco/own_body/terms.hpp"

namespace rltrain {

/// Writes a list of observation terms end to end, with their noise and clipping.
class Observer {
 public:
  /// `option` is the list's key. Throws KeyError.
  Observer(const std::vector<ObservationTerm>& terms, const char* option, Catalog& catalog)
      : terms_(terms) {
    for (const ObservationTerm& term : terms) {
      selections_.push_back(
          catalog.select(term.of, fmt::format("{}.{}", option, selections_.size())));
      width_ += selections_.back().values.size();
    }
  }

  std::size_t width() const { return width_; }

  Names labels() const {
    Names labels;
    for (const Selection& selection : selections_) {
      for (std::size_t i = 0; i < selection.values.size(); ++i)
        labels.push_back(selection.label(i));
    }
    return labels;
  }

  void write(std::span<float> cells, Random& random) const {
    auto cell = cells.begin();
    for (std::size_t term = 0; term < terms_.size(); ++term) {
      const double limit = terms_[term].clip.value_or(INFINITY);
      const double noise = terms_[term].noise.value_or(0);
      for (double value : selections_[term].values) {
        if (noise > 0) value += random.uniform(-noise, noise);
        *cell++ = static_cast<float>(std::clamp(value, -limit, limit));
      }
    }
  }

 private:
  const std::vector<ObservationTerm>& terms_;
  std::vector<Selection> selections_;
  std::size_t width_ = 0;
};

}  // namespace rltrain
