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

void ActionScale::to_environment(const Spaces& spaces, ConstMatrix chosen, Matrix actual) const {
  if (actual.data != chosen.data) copy_row(chosen.flat(), actual.data);
  if (!scales_.empty()) to_bounds(actual);
  std::size_t column = 0;
  const auto transform_column = [&](auto transform) {
    for (std::size_t at = column; at < actual.size(); at += actual.columns)
      actual.data[at] = transform(actual.data[at]);
  };
  for (const ActionPart& part : spaces.action) {
    for (std::size_t i = 0; i < part.width(); ++i, ++column) {
      if (!part.is_discrete()) {
        transform_column(
            [low = part.low[i], high = part.high[i]](float x) { return std::clamp(x, low, high); });
      } else if (part.start != 0) {
        transform_column([start = static_cast<float>(part.start)](float x) { return x + start; });
      }
      if (part.is_whole) transform_column([](float x) { return std::nearbyint(x); });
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
