#include "train/eval/findings.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>

#include "base/text/quantities.hpp"
#include "metrics/mean_interval.hpp"
#include "train/eval/score_labels.hpp"

namespace rltrain {
namespace {

using Detail = std::optional<std::string>;

/// When policies play each other, a mean over all seats says nothing of their skill.
bool plays_itself(const Evidence& seen) {
  const auto cancels = [](const EvalResult* result) {
    return std::ranges::count(result->returns, 0.0) == std::ssize(result->returns);
  };
  return !seen.plan.opponent &&
         (seen.plan.policies.size() > 1 ||
          (seen.plan.policy().agents.size() > 1 && cancels(seen.held_out) && cancels(seen.random)));
}

/// The policy's lead is within two standard errors of none.
Detail no_better_than_random(const Evidence& seen) {
  if (seen.held_out == nullptr || seen.random == nullptr || plays_itself(seen)) return {};
  const Criterion criterion = criterion_of(seen.plan.config.eval);
  const std::vector<double> ours = seen.held_out->values_of(criterion.metric);
  const std::vector<double> random = seen.random->values_of(criterion.metric);
  constexpr std::size_t enough_episodes = 3;
  if (ours.empty() || random.size() < std::min(enough_episodes, ours.size())) return {};
  const auto is_clear = [&](double lead, double error) {
    return criterion.signed_value(lead) > 2 * error;
  };
  if (is_clear(mean(ours) - mean(random), std::hypot(standard_error(ours), standard_error(random))))
    return {};
  // Both played the same seeds, so pairing removes whatever luck an episode has for any policy.
  if (ours.size() == seen.held_out->returns.size() &&
      random.size() == seen.random->returns.size()) {
    std::vector<double> leads(random.size());
    std::ranges::transform(ours, random, leads.begin(), std::minus());
    if (is_clear(mean(leads), standard_error(leads))) return {};
  }
  return fmt::format(
      "its {} of {} is not clearly better than random play's {}; train longer, or if the task "
      "needs "
      "memory or exploration, set network.memory or shape the reward",
      criterion.metric, format_score(mean(ours)), format_score(mean(random)));
}

Detail one_action(const Evidence& seen) {
  constexpr std::size_t enough_choices = 10;
  if (seen.held_out == nullptr || seen.plan.policies.size() > 1) return {};
  const Behaviour& behaviour = seen.held_out->behaviour;
  if (behaviour.choices < enough_choices) return {};
  auto [action, count] = std::pair<std::vector<float>, std::size_t>(*std::ranges::max_element(
      behaviour.actions, {}, [](const auto& entry) { return entry.second; }));
  const double share = static_cast<double>(count) / static_cast<double>(behaviour.choices);
  if (share < 0.98) return {};
  const PolicyPlan& policy = seen.plan.policy();
  policy.action_scale.to_environment(policy.spaces, action, action);
  action.resize(std::min<std::size_t>(action.size(), 8));
  return fmt::format(
      "{:.0f}% of its held-out steps take the action {:.3g}, whatever it observes; train longer "
      "with "
      "more exploration, or check that the reward asks for more",
      100 * share, fmt::join(action, " "));
}

/// Reaching a goal also ends an episode of costs early. But that last step costs less than the
/// usual one, or else all steps cost the same and time is all that counts.
bool ends_at_a_goal(const Behaviour& behaviour) {
  if (behaviour.other_steps == 0) return false;
  const double usual = behaviour.other_rewards / static_cast<double>(behaviour.other_steps);
  const double last = behaviour.terminal_rewards / static_cast<double>(behaviour.terminations);
  return last >= std::midpoint(usual, behaviour.highest_other_reward) - 1e-6 * std::abs(usual);
}

Detail ends_early(const Evidence& seen) {
  if (seen.held_out == nullptr || seen.plan.opponent) return {};
  const Behaviour& behaviour = seen.held_out->behaviour;
  const Value metrics = seen.held_out->metrics();
  const bool costs = metric_in(metrics, "return") < 0 && behaviour.other_rewards <= 0;
  if (!costs || behaviour.share_terminated() < 0.5) return {};
  const double success = metric_in(metrics, success_metric);
  if (std::isnan(success) ? ends_at_a_goal(behaviour) : success > 0.5) return {};
  double longest = seen.random != nullptr ? mean(seen.random->lengths) : 0;
  for (const Evaluation& evaluation : seen.curve)
    longest = std::max(longest, metric_in(evaluation.metrics, "length"));
  const double length = metric_in(metrics, "length");
  if (length > 0.7 * longest) return {};
  return fmt::format(
      "rewards are negative and episodes shrank from {:.0f} steps to {:.0f}, so it may be ending "
      "them to stop the costs; add a reward for each step, or a larger penalty for the end",
      longest, length);
}

/// The last quarter of the evaluations beats the quarter before by more than their noise, and by
/// 5% of all that the run has gained.
Detail still_improving(const Evidence& seen) {
  const Criterion criterion = criterion_of(seen.plan.config.eval);
  std::vector<double> scores;
  for (const Evaluation& evaluation : seen.curve)
    scores.push_back(criterion.signed_value(criterion.value(evaluation)));
  if (seen.has_reached_target || scores.size() < 3) return {};
  const std::size_t quarter = (scores.size() + 2) / 4;
  const std::span<const double> latest = std::span(scores).last(2 * quarter);
  const double before = mean(latest.first(quarter)), after = mean(latest.last(quarter));
  const std::vector<double> episodes =
      seen.held_out != nullptr ? seen.held_out->values_of(criterion.metric) : std::vector<double>();
  const auto sampled = static_cast<double>(seen.plan.config.eval.episodes * quarter);
  const double noise = episodes.empty() ? 0 : standard_deviation(episodes) * std::sqrt(2 / sampled);
  const double least_gain = std::max(2 * noise, 0.05 * (after - std::ranges::min(scores)));
  const bool has_new_best = std::ranges::max(latest.last(quarter)) >
                            std::ranges::max(std::span(scores).first(scores.size() - quarter));
  if (!has_new_best || after - before <= least_gain) return {};
  return fmt::format("its {} went from {} to {} over the last evaluations; train for longer",
                     criterion.metric, format_score(criterion.signed_value(before)),
                     format_score(criterion.signed_value(after)));
}

Detail same_episodes(const Evidence& seen) {
  if (!seen.has_same_episodes) return {};
  return "every seed gave the same episode, which the policy may have memorised; let the seed "
         "change the start, or score other data in eval.splits";
}

}  // namespace

Value::Array list_findings(const Evidence& evidence) {
  Value::Array findings;
  for (const auto& [topic, find] : {std::pair{"no_better_than_random", &no_better_than_random},
                                    {"one_action", &one_action},
                                    {"ends_early", &ends_early},
                                    {"still_improving", &still_improving},
                                    {same_episodes_key, &same_episodes}}) {
    if (const Detail detail = find(evidence))
      findings.push_back(Value::table({{"topic", topic}, {"detail", *detail}}));
  }
  return findings;
}

}  // namespace rltrain
