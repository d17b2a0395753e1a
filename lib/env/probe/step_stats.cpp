#include "env/probe/step_stats.hpp"

#include <fmt/format.h>

#include <cmath>
#include <utility>

#include "base/text/quantities.hpp"
#include "metrics/statistics.hpp"

namespace rltrain {

using Verdict = Finding::Verdict;

StepStats::StepStats(Spaces spaces, const PreprocessOptions& preprocess, std::size_t streams)
    : spaces_(std::move(spaces)),
      layout_(spaces_.row_layout()),
      ranges_(spaces_, preprocess),
      lengths_(streams) {}

void StepStats::add_observation(std::span<const float> row, std::size_t step) {
  ranges_.add_observation(row);
  for (std::size_t index = 0; index < layout_.parts.size() && out_of_bounds_.empty(); ++index) {
    const ObservationPart& part = spaces_.observation[index];
    if (part.type != ObservationPart::Type::real || part.low.empty()) continue;
    const std::span<const float> values = layout_.parts[index].of(row);
    for (std::size_t i = 0; i < values.size(); ++i) {
      if (values[i] >= part.low_at(i) && values[i] <= part.high_at(i)) continue;
      out_of_bounds_ = fmt::format("at step {}, element {} of {} is {}, outside [{}, {}]", step, i,
                                   part.name, values[i], part.low_at(i), part.high_at(i));
    }
  }
}

void StepStats::add_step(std::size_t stream, double reward, DoneType done) {
  ++steps_;
  ++lengths_[stream];
  ranges_.add_reward(reward);
  min_reward_ = std::min(min_reward_, reward);
  max_reward_ = std::max(max_reward_, reward);
  if (done == DoneType::none) return;
  ++(done == DoneType::terminated ? terminated_ : truncated_);
  episode_lengths_.insert(std::exchange(lengths_[stream], 0));
}

void StepStats::add_episode(double total_reward, const Value& metrics) {
  for (const auto& [name, value] : metrics.members()) {
    if (name != "return" && std::isfinite(value.number())) metrics_[name].push_back(value.number());
  }
  metrics_["return"].push_back(total_reward);
}

Value StepStats::means() const {
  Value table = Value::table();
  for (const auto& [name, values] : metrics_) table.set(name, mean(values));
  return table;
}

Finding StepStats::bounds() const {
  if (!out_of_bounds_.empty()) return {"spaces", Verdict::failed, out_of_bounds_};
  return {
      "spaces", Verdict::ok,
      fmt::format("{} steps stayed finite and within them", format_count(std::int64_t(steps_)))};
}

Finding StepStats::ranges() const {
  Names messages;
  for (const auto& problems : {ranges_.too_small(), ranges_.too_large()}) {
    for (const ValueRanges::Problem& problem : problems) messages.push_back(problem.message);
  }
  if (messages.empty()) return {"ranges", Verdict::ok, "no value is too large or too small"};
  return {"ranges", Verdict::warning, join(messages, ". ")};
}

Finding StepStats::endings() const {
  if (terminated_ + truncated_ == 0) {
    return {"endings", Verdict::warning,
            fmt::format("no episode ended within {} steps; if none can, set env.time_limit",
                        std::ranges::max(lengths_))};
  }
  const std::string counts =
      fmt::format("{} terminated and {} truncated, after {} to {} steps", terminated_, truncated_,
                  *episode_lengths_.begin(), *episode_lengths_.rbegin());
  if (truncated_ == 0 && terminated_ >= 5 && episode_lengths_.size() == 1) {
    return {"endings", Verdict::warning,
            counts + "; if that is a time limit, it should truncate, not terminate"};
  }
  return {"endings", Verdict::ok, counts};
}

Finding StepStats::rewards(const Value& means) const {
  if (min_reward_ == max_reward_ && min_reward_ == 0)
    return {"rewards", Verdict::warning, "random actions never earned anything but 0"};
  return {"rewards", Verdict::ok,
          fmt::format("from {:.4g} to {:.4g}; at random, {}", min_reward_, max_reward_,
                      describe_means(means))};
}

std::string describe_means(const Value& means) {
  Names parts;
  for (const auto& [name, value] : means.members())
    parts.push_back(fmt::format("{} {:.4g}", name, value.number()));
  return parts.empty() ? "no episode ended" : join(parts);
}

}  // namespace rltrain
