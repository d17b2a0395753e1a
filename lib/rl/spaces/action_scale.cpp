#include "rl/spaces/action_scale.hpp"

#include <cmath>

namespace rltrain {

RealScale scale_of(const ActionPart& part, std::size_t i) {
  const float low = part.low[i], high = part.high[i];
  if (part.is_bounded(i)) return {(low + high) / 2, (high - low) / 2};
  if (low > 0) return {low + 1, 1};
  if (high < 0) return {high - 1, 1};
  return {};
}

bool excludes_zero(const Spaces& spaces) {
  for (const ActionPart& part : spaces.action) {
    for (std::size_t i = 0; i < part.low.size(); ++i) {
      if (part.low[i] > 0 || part.high[i] < 0) return true;
    }
  }
  return false;
}

ActionScale::ActionScale(const Spaces& spaces) {
  for (const ActionPart& part : spaces.action) {
    for (std::size_t i = 0; i < part.width(); ++i)
      scales_.push_back(part.is_discrete() ? RealScale() : scale_of(part, i));
  }
}

void ActionScale::to_bounds(Matrix actions) const {
  for (std::size_t row = 0; row < actions.rows; ++row) {
    float* value = actions.row(row).data();
    for (const auto [middle, radius] : scales_) {
      *value = middle + radius * *value;
      ++value;
    }
  }
}

void ActionScale::to_unit(Matrix actions) const {
  for (std::size_t row = 0; row < actions.rows; ++row) {
    float* value = actions.row(row).data();
    for (const auto [middle, radius] : scales_) {
      *value = radius > 0 ? (*value - middle) / radius : 0;
      ++value;
    }
  }
}

void ActionScale::to_environment(const Spaces& spaces, std::span<const float> chosen,
                                 std::span<float> actual) const {
  if (!scales_.empty()) {
    std::ranges::transform(chosen, actual.begin(), std::identity());
    to_bounds({actual.data(), 1, actual.size()});
    chosen = actual;
  }
  std::size_t column = 0;
  for (const ActionPart& part : spaces.action) {
    for (std::size_t i = 0; i < part.width(); ++i, ++column) {
      actual[column] = part.is_discrete() ? chosen[column] + static_cast<float>(part.start)
                                          : std::clamp(chosen[column], part.low[i], part.high[i]);
      if (part.is_whole) actual[column] = std::nearbyint(actual[column]);
    }
  }
}

void ActionScale::to_policy(const Spaces& spaces, std::span<const float> actual,
                            std::span<float> chosen) const {
  std::size_t column = 0;
  for (const ActionPart& part : spaces.action) {
    for (std::size_t i = 0; i < part.width(); ++i, ++column)
      chosen[column] = actual[column] - static_cast<float>(part.start);
  }
  to_unit({chosen.data(), 1, chosen.size()});
}

}  // namespace rltrain
