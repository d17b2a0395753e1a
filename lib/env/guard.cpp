#include "env/guard.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/error.hpp"

namespace rltrain {
namespace {

void require_finite(const ObservationPart& part, std::span<const float> values) {
  if (is_finite(values)) return;
  const auto fault = std::ranges::find_if(values, [](float x) { return !std::isfinite(x); });
  throw Failure(fmt::format("{} is not finite: element {} is {}", part.name, fault - values.begin(),
                            std::isnan(*fault) ? "NaN" : "infinite"));
}

void require_choices(const ObservationPart& part, std::span<const float> values) {
  for (std::size_t i = 0; i < values.size(); ++i) {
    const float value = values[i];
    if (value >= part.low_at(i) && value <= part.high_at(i) && value == std::trunc(value)) continue;
    throw Failure(fmt::format("{} holds {}, but its choices go from {} to {}", part.name, value,
                              part.low_at(i), part.high_at(i)));
  }
}

}  // namespace

Guard::Guard(const Spaces& spaces) : spaces_(spaces), layout_(spaces.row_layout()) {}

void Guard::observation(std::span<const float> row) const {
  parts(row);
  if (spaces_.has_action_mask) mask(row);
}

void Guard::results(const BatchStep& step) const {
  for (std::size_t slot = 0; slot < step.active.size(); ++slot) {
    if (step.active[slot] == 0) continue;
    if (step.endings[slot] != Ending::none) parts(step.final_observations.row(slot));
    observation(step.observations.row(slot));
    if (const double reward = step.rewards[slot]; !std::isfinite(reward)) {
      throw Failure(std::string("the reward is not finite: it is ") +
                    (std::isnan(reward) ? "NaN" : "infinite"));
    }
  }
}

void Guard::parts(std::span<const float> row) const {
  for (std::size_t i = 0; i < layout_.parts.size(); ++i) {
    const ObservationPart& part = spaces_.observation[i];
    if (part.type == ObservationPart::Type::real) require_finite(part, layout_.parts[i].of(row));
    if (part.type == ObservationPart::Type::choice) require_choices(part, layout_.parts[i].of(row));
  }
}

void Guard::mask(std::span<const float> row) const {
  std::span<const float> rest = layout_.mask.of(row);
  for (const ActionPart& part : spaces_.action) {
    if (!part.is_discrete()) continue;
    if (std::ranges::all_of(rest.first(part.choices), [](float allows) { return allows == 0; }))
      throw Failure("the action mask forbids every choice, though the episode goes on");
    rest = rest.subspan(part.choices);
  }
}

}  // namespace rltrain
