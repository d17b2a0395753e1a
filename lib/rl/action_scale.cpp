#include "rl/action_scale.hpp"

namespace rltrain {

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
