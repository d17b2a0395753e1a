#include "env/step_validator.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cfloat>
#include <cmath>

#include "base/error.hpp"

namespace rltrain {
namespace {

void require_finite(const ObservationPart& part, std::span<const float> values) {
  if (is_finite(values)) return;
  const auto invalid = std::ranges::find_if(values, [](float x) { return !std::isfinite(x); });
  throw Failure(fmt::format("{} is not finite: element {} is {}", part.name,
                            invalid - values.begin(), std::isnan(*invalid) ? "NaN" : "infinite"));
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

StepValidator::StepValidator(const Spaces& spaces)
    : spaces_(spaces),
      layout_(spaces.row_layout()),
      has_choices_(std::ranges::count(spaces.observation, ObservationPart::Type::choice,
                                      &ObservationPart::type) > 0) {}

void StepValidator::observation(std::span<const float> row) const {
  parts(row);
  if (spaces_.has_action_mask) mask(row);
  if (spaces_.has_teacher) teacher(row);
}

void StepValidator::result(const BatchStep& step, std::size_t seat) const {
  const DoneType done = step.dones[seat];
  if (done != DoneType::none && !is_void(done)) parts(step.final_observations.row(seat));
  if (step.has_turn[seat] != 0) observation(step.observations.row(seat));
  if (std::abs(step.rewards[seat]) <= FLT_MAX) return;
  throw Failure(std::string("the reward is not finite: it is ") +
                (std::isnan(step.rewards[seat]) ? "NaN" : "infinite, or too large for a float"));
}

void StepValidator::results(const BatchStep& step) const {
  // Rows of nothing but reals can all be checked in one pass.
  const bool are_rows_valid =
      !has_choices_ && layout_.reals == layout_.width && is_finite(step.observations.flat());
  for (std::size_t seat = 0; seat < step.active.size(); ++seat) {
    const bool is_valid = are_rows_valid && step.dones[seat] == DoneType::none &&
                          std::abs(step.rewards[seat]) <= FLT_MAX;
    if (!is_valid && step.active[seat] != 0) result(step, seat);
  }
}

void StepValidator::parts(std::span<const float> row) const {
  if (!has_choices_ && is_finite(row.first(layout_.reals))) return;
  for (std::size_t i = 0; i < layout_.parts.size(); ++i) {
    const ObservationPart& part = spaces_.observation[i];
    if (part.type == ObservationPart::Type::real) require_finite(part, layout_.parts[i].of(row));
    if (part.type == ObservationPart::Type::choice) require_choices(part, layout_.parts[i].of(row));
  }
}

void StepValidator::mask(std::span<const float> row) const {
  std::span<const float> rest = layout_[Role::action_mask].of(row);
  for (const ActionPart& part : spaces_.action) {
    if (!part.is_discrete()) continue;
    if (std::ranges::all_of(rest.first(part.choices), [](float allows) { return allows == 0; }))
      throw Failure("the action mask forbids every choice, though the episode goes on");
    rest = rest.subspan(part.choices);
  }
}

void StepValidator::teacher(std::span<const float> row) const {
  std::span<const float> action = layout_[Role::teacher].of(row);
  if (!is_finite(action)) throw Failure("the teacher's action is missing or not finite");
  std::size_t mask = layout_.parts_width;
  for (const ActionPart& part : spaces_.action) {
    const double choice = double{action[0]} - static_cast<double>(part.start);
    if (part.is_discrete()) {
      if (choice < 0 || choice >= static_cast<double>(part.choices) || choice != std::trunc(choice))
        throw Failure(fmt::format("the teacher's action {} is not a choice", action[0]));
      if (spaces_.has_action_mask && row[mask + static_cast<std::size_t>(choice)] == 0)
        throw Failure(fmt::format("the action mask forbids the teacher's action {}", action[0]));
    }
    for (std::size_t i = 0; i < part.low.size(); ++i) {
      if (action[i] >= part.low[i] && action[i] <= part.high[i]) continue;
      throw Failure(fmt::format("the teacher's action {} is outside [{}, {}]", action[i],
                                part.low[i], part.high[i]));
    }
    mask += part.choices;
    action = action.subspan(part.width());
  }
}

}  // namespace rltrain
