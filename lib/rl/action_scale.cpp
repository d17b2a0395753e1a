#include "rl/action_scale.hpp"

namespace rltrain {
namespace {

void map_reals(const Spaces& spaces, std::span<float> action,
               float (RealScale::*map)(float) const) {
  for (const ActionPart& part : spaces.action) {
    for (std::size_t i = 0; i < part.low.size(); ++i)
      action[i] = (scale_of(part, i).*map)(action[i]);
    action = action.subspan(part.width());
  }
}

}  // namespace

RealScale scale_of(const ActionPart& part, std::size_t i) {
  if (part.is_bounded(i)) return {part.middle(i), part.radius(i)};
  if (part.low[i] > 0) return {part.low[i] + 1, 1};
  if (part.high[i] < 0) return {part.high[i] - 1, 1};
  return {};
}

void reals_to_unit(const Spaces& spaces, std::span<float> action) {
  map_reals(spaces, action, &RealScale::to_unit);
}

void reals_to_bounds(const Spaces& spaces, std::span<float> action) {
  map_reals(spaces, action, &RealScale::to_bounds);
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
    for (std::size_t i = 0; i < part.width(); ++i) {
      middles_.push_back(part.middle(i));
      half_ranges_.push_back(part.radius(i));
    }
  }
}

void ActionScale::to_bounds(Matrix actions) const {
  for (std::size_t row = 0; row < actions.rows; ++row) {
    for (std::size_t i = 0; i < actions.columns; ++i)
      actions.row(row)[i] = middles_[i] + half_ranges_[i] * actions.row(row)[i];
  }
}

void ActionScale::to_unit(Matrix actions) const {
  for (std::size_t row = 0; row < actions.rows; ++row) {
    for (std::size_t i = 0; i < actions.columns; ++i)
      actions.row(row)[i] =
          half_ranges_[i] > 0 ? (actions.row(row)[i] - middles_[i]) / half_ranges_[i] : 0;
  }
}

}  // namespace rltrain
