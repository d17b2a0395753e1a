#include "train/eval/evaluator.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "metrics/statistics.hpp"
#include "train/eval/agent_evaluator.hpp"
#include "train/eval/env_evaluator.hpp"

namespace rltrain {

Value EvalResult::metrics() const {
  Value table = Value::table({{"return", mean(returns)},
                              {"return_std", standard_deviation(returns)},
                              {"length", mean(lengths)}});
  std::map<std::string, std::vector<double>> reported;
  for (const Value& report : reports) {
    for (const auto& [name, value] : report.members()) {
      if (!std::isfinite(value.number())) continue;
      reported[reported_name(name)].push_back(value.number());
    }
  }
  for (const auto& [name, values] : reported) table.set(name, mean(values));
  return summarize ? summarize(table) : table;
}

std::optional<std::string> EvalResult::warning(const EvalOptions& options) const {
  const auto truncated = std::ranges::count(lengths, static_cast<double>(options.max_steps));
  if (truncated == 0) return std::nullopt;
  return fmt::format(
      "eval.max_steps cut {} of {} episodes short; if they cannot end, set env.time_limit",
      truncated, lengths.size());
}

EvalRequest Evaluator::default_request(std::string_view split) const {
  const EvalOptions& options = plan_.config.eval;
  return {std::string(split), dataset() != nullptr ? dataset()->count : options.episodes,
          options.mode, options.beam_width, plan_.seed()};
}

std::unique_ptr<Evaluator> make_evaluator(const Plan& plan, std::string_view split,
                                          Heartbeat& heartbeat) {
  const Config& config = plan.config;
  const EnvOptions& env = config.env_of(split);
  const std::size_t count = config.eval.count;
  if (config.is_multi_agent())
    return std::make_unique<AgentEvaluator>(plan, env, env_request(config, count), heartbeat);
  return std::make_unique<EnvEvaluator>(plan, env.id, create_environment(config, env, count), count,
                                        heartbeat);
}

}  // namespace rltrain
