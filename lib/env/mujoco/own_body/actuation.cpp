#include "env/mujoco/own_body/actuation.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/bytes.hpp"
#include "config/key_error.hpp"
#include "env/mujoco/body.hpp"

namespace rltrain {
namespace {

std::vector<double> for_each_control(std::vector<double> numbers, std::size_t controls,
                                     const std::string& option) {
  if (numbers.size() == 1) numbers.resize(controls, numbers.front());
  if (numbers.size() == controls) return numbers;
  throw KeyError(option_key(option),
                 fmt::format("'{}' has {} numbers, but the model has {} controls",
                             option_key(option), numbers.size(), controls));
}

/// centre ± scale, cut to each ctrlrange.
ActionPart window_around(const std::vector<double>& centre, const std::vector<double>& scale,
                         const ModelInfo& model) {
  ActionPart window{.labels = model.ctrl_labels};
  for (std::size_t i = 0; i < centre.size(); ++i) {
    const ModelInfo::Control& control = model.controls[i];
    double low = centre[i] - scale[i], high = centre[i] + scale[i];
    if (control.low < control.high) {
      low = std::max(low, control.low);
      high = std::min(high, control.high);
    }
    window.low.push_back(static_cast<float>(low));
    window.high.push_back(static_cast<float>(high));
    if (window.low.back() < window.high.back()) continue;
    throw KeyError(option_key("action"),
                   fmt::format("control {} has no room within {} of {}: its ctrlrange is {} to {}",
                               i, scale[i], centre[i], control.low, control.high));
  }
  return window;
}

}  // namespace

Actuation::Actuation(const ActionOptions& options, const ModelInfo& model, Simulation& body,
                     Catalog& catalog)
    : controls_(body.ctrl),
      resting_(body.ctrl.begin(), body.ctrl.end()),
      least_delay_(options.delay.empty() ? 0 : options.delay.front()),
      most_delay_(options.delay.empty() ? 0 : options.delay.back()),
      history_((most_delay_ + 1) * controls_.size()) {
  const std::size_t count = controls_.size();
  if (options.scale.empty() || count == 0) {
    space_ = controls_of(model);
  } else {
    resting_ = options.is_around_keyframe
                   ? resting_controls(body)
                   : for_each_control(options.around, count, "action.around");
    space_ = window_around(resting_, for_each_control(options.scale, count, "action.scale"), model);
  }
  catalog.offer({.name = "last_action",
                 .values = std::span(history_).first(count),
                 .labels = model.ctrl_labels});
}

void Actuation::start_episode(Random& random) {
  delay_ = least_delay_;
  if (most_delay_ > least_delay_) delay_ += random.below(most_delay_ - least_delay_ + 1);
  for (std::size_t i = 0; i < history_.size(); ++i) history_[i] = resting_[i % resting_.size()];
  std::ranges::copy(resting_, controls_.begin());
}

void Actuation::take(std::span<const float> action) {
  std::shift_right(history_.begin(), history_.end(), std::ssize(controls_));
  std::ranges::copy(action, history_.begin());
  std::copy_n(&history_[delay_ * controls_.size()], controls_.size(), controls_.begin());
}

void Actuation::save(std::string& state) const {
  if (most_delay_ == 0) return;
  pack(state, delay_);
  pack_all(state, std::span(history_));
}

void Actuation::load(std::string_view& state) {
  if (most_delay_ == 0) return;
  delay_ = std::min<std::uint64_t>(unpack<std::uint64_t>(state), most_delay_);
  unpack_all(state, std::span(history_));
}

}  // namespace rltrain
