#include "train/eval/eval_result.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "base/checksum.hpp"
#include "base/text/json.hpp"
#include "metrics/mean_interval.hpp"

namespace rltrain {

void EpisodeTrace::add(const Transition& step) {
  const auto extend = [](std::uint32_t& checksum, auto values) {
    checksum =
        crc32c({reinterpret_cast<const char*>(values.data()), values.size_bytes()}, checksum);
  };
  extend(whole, step.observation);
  if (!start) start = whole;
  extend(whole, std::span(&step.reward, 1));
  extend(actions, step.action);
}

EvalResult::EvalResult(std::size_t episodes, const Config& config, const EnvOptions& env)
    : returns(episodes), lengths(episodes), traces(episodes), reports(episodes) {
  for (const std::string& name : env.metrics.sums()) sums.push_back(config.reported_name(name));
}

Value EvalResult::metrics() const {
  // Averaging identical episodes would only add rounding error.
  const std::size_t count = has_same_episodes() ? 1 : returns.size();
  const std::span<const double> counted = std::span(returns).first(count);
  Value table = Value::table({{"return", mean(counted)},
                              {"return_std", standard_deviation(counted)},
                              {"length", mean(std::span(lengths).first(count))}});
  if (cut_episodes > 0)
    table.set(cut_metric, static_cast<double>(cut_episodes) / static_cast<double>(lengths.size()));
  std::map<std::string, std::vector<double>> reported;
  for (const Value& report : std::span(reports).first(count)) {
    for (const auto& [name, value] : report.members()) {
      if (!std::isfinite(value.number())) continue;
      reported[name].push_back(value.number());
    }
  }
  for (const std::string& name : sums) {
    if (const auto found = reported.find(name); found != reported.end())
      found->second.resize(count, 0);
  }
  for (const auto& [name, values] : reported) table.set(name, mean(values));
  return summarize ? summarize(table) : table;
}

std::vector<double> EvalResult::values_of(const std::string& name) const {
  if (name == "return") return returns;
  if (name == "length") return lengths;
  std::vector<double> values;
  for (const Value& report : reports) {
    const Value* value = report.find(name);
    if (value != nullptr && std::isfinite(value->number())) values.push_back(value->number());
  }
  if (std::ranges::count(sums, name) > 0) values.resize(reports.size(), 0);
  return values;
}

Value EvalResult::interval_of(const std::string& name) const {
  const std::vector<double> values = values_of(name);
  if (values.size() < 2) return {};
  const Estimate estimate = estimate_mean(values, !find_name(metric_names(), name));
  return Value::Array{estimate.low, estimate.high};
}

void EvalResult::keep(std::size_t episodes) {
  returns.resize(episodes);
  lengths.resize(episodes);
  traces.resize(episodes);
  reports.resize(episodes);
  cut_episodes = std::min(cut_episodes, episodes);
}

std::optional<std::string> EvalResult::warning() const {
  if (cut_episodes == 0) return std::nullopt;
  return fmt::format(
      "eval.max_steps cut {} of {} episodes short; if they cannot end, set env.time_limit",
      cut_episodes, lengths.size());
}

bool EvalResult::has_same_starts() const {
  return std::ranges::adjacent_find(traces, std::not_equal_to(), &EpisodeTrace::start) ==
         traces.end();
}

bool EvalResult::has_same_episodes() const {
  // As JSON, since NaN differs from itself.
  const auto text_of = [](const Value& report) { return to_json(report); };
  return traces.size() > 1 &&
         std::ranges::adjacent_find(traces, std::not_equal_to(), &EpisodeTrace::whole) ==
             traces.end() &&
         std::ranges::adjacent_find(reports, std::not_equal_to(), text_of) == reports.end();
}

}  // namespace rltrain
