#include "env/value_ranges.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/os/env_log.hpp"

namespace rltrain {
namespace {

using Type = ObservationPart::Type;

constexpr double largest_observation = 1e4;
constexpr double largest_reward = 1e6;

class RangeWatch final : public Wrapper {
 public:
  RangeWatch(std::unique_ptr<Environment> inner, const PreprocessOptions& preprocess)
      : Wrapper(std::move(inner)), ranges_(derive_from_spaces(agents(), [&](const Spaces& spaces) {
          return ValueRanges(spaces, preprocess);
        })) {}

  ~RangeWatch() override {
    if (rows_ < first_rows) report(&ValueRanges::too_small);
  }

  void step(const BatchStep& step) override {
    Wrapper::step(step);
    const bool is_early = rows_ < first_rows;
    if (!is_early && ++later_steps_ % steps_between_samples != 0) return;
    step.for_each_seat([&](std::size_t seat, std::size_t agent) {
      ranges_[agent]->add_reward(step.rewards[seat]);
      if (step.has_turn[seat] == 0) return;
      ranges_[agent]->add_observation(step.observations.row(seat));
      ++rows_;
    });
    report(&ValueRanges::too_large);
    if (is_early && rows_ >= first_rows) report(&ValueRanges::too_small);
  }

 private:
  /// Warns once about each subject.
  void report(std::vector<ValueRanges::Problem> (ValueRanges::*problems)() const) const {
    for (std::size_t agent = 0; agent < ranges_.size(); ++agent) {
      if (agent > 0 && ranges_[agent] == ranges_[agent - 1]) continue;
      for (const auto& [subject, message] : std::invoke(problems, *ranges_[agent]))
        warn_once("range of " + subject, message);
    }
  }

  static constexpr std::size_t first_rows = 1000;
  /// Prime, so that the samples do not always fall at one step of an episode.
  static constexpr std::size_t steps_between_samples = 251;

  std::vector<std::shared_ptr<ValueRanges>> ranges_;  // By agent.
  std::size_t rows_ = 0;
  std::size_t later_steps_ = 0;
};

}  // namespace

void Interval::add(double value) {
  if (!std::isfinite(value)) return;  // StepValidator reports it.
  low = std::min(low, value);
  high = std::max(high, value);
}

ValueRanges::ValueRanges(const Spaces& spaces, const PreprocessOptions& preprocess)
    : parts_(spaces.observation),
      layout_(spaces.row_layout()),
      preprocess_(preprocess),
      seen_(parts_.size()) {}

void ValueRanges::add_observation(std::span<const float> row) {
  for (std::size_t i = 0; i < parts_.size(); ++i) {
    const std::span<const float> cells = layout_.parts[i].of(row);
    if (parts_[i].type == Type::real && !preprocess_.normalize_observations) {
      for (const float value : cells) seen_[i].add(value);
    } else if (parts_[i].type == Type::byte && seen_[i].high < least_bright_byte) {
      for (const std::uint8_t value : std::span(bytes_in(cells), parts_[i].size()))
        seen_[i].add(value);
    }
  }
}

void ValueRanges::add_reward(double reward) {
  if (!preprocess_.normalize_rewards && !preprocess_.reward_clip && !preprocess_.fits_support)
    rewards_.add(preprocess_.shaped(reward));
}

std::vector<ValueRanges::Problem> ValueRanges::too_large() const {
  std::vector<Problem> problems;
  const auto add = [&](const std::string& subject, const Interval& seen, const char* key) {
    problems.push_back(
        {subject, fmt::format("{} holds values from {:.4g} to {:.4g}, which are too large for a "
                              "network to learn from; set env.{} = true",
                              subject, seen.low, seen.high, key)});
  };
  for (std::size_t i = 0; i < parts_.size(); ++i) {
    if (seen_[i].reach() > largest_observation)
      add(parts_[i].name, seen_[i], "normalize_observations");
  }
  if (rewards_.reach() > largest_reward) add("the reward", rewards_, "normalize_rewards");
  return problems;
}

std::vector<ValueRanges::Problem> ValueRanges::too_small() const {
  std::vector<Problem> problems;
  for (std::size_t i = 0; i < parts_.size(); ++i) {
    const auto [low, high] = seen_[i];
    if (parts_[i].type != Type::byte || high <= 0 || high >= least_bright_byte) continue;
    problems.push_back(
        {parts_[i].name,
         fmt::format("{} holds only bytes from {} to {}, which the network divides by 255; if they "
                     "are codes rather than pixels, set env.bytes_as_floats = true",
                     parts_[i].name, low, high)});
  }
  return problems;
}

std::unique_ptr<Environment> watch_ranges(std::unique_ptr<Environment> inner,
                                          const PreprocessOptions& preprocess) {
  return std::make_unique<RangeWatch>(std::move(inner), preprocess);
}

}  // namespace rltrain
