#include "train/init/budget.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/text/quantities.hpp"
#include "train/init/algorithm_choice.hpp"

namespace rltrain {
namespace {

/// Episodes that outlast the probe by so many steps may be very long, or endless.
constexpr std::size_t long_episode = 2000;

/// The greatest of 1, 2, 5, 10, 20 ... that is at most `limit`.
std::int64_t round_down(double limit) {
  const double power = std::pow(10, std::floor(std::log10(limit)));
  return std::llround(power * (limit >= 5 * power ? 5 : limit >= 2 * power ? 2 : 1));
}

std::string roughly(double seconds) {
  return seconds < 90 ? fmt::format("roughly {} s", std::ceil(seconds))
                      : fmt::format("roughly {} min", std::round(seconds / 60));
}

/// A million steps if they fit in a few minutes, and more if they fit in half a minute. A picture
/// needs more steps than a vector does, so it gets more time.
std::int64_t affordable_steps(double cost, const Spaces& spaces) {
  const double minutes = has_costly_picture(spaces) ? 10 : 2;
  return round_down(std::max(std::clamp(60 * minutes / cost, 50e3, 1e6), 30 / cost));
}

/// Thins out the evaluations, and then shortens them, until they add about a tenth to `training`.
/// Returns the seconds that they should take. `playing` is the seconds of one step.
double choose_evaluation(const Config& draft, const EnvProfile& seen, std::int64_t steps,
                         double training, double playing, CommentedConfig& config) {
  // The held-out episodes are played by the best policy, by the last, and at random.
  constexpr double closing_evaluations = 3, fewest_evaluations = 4, fewest_episodes = 5;
  const auto is_set = [&](const char* key) { return config.layer().find_path(key) != nullptr; };
  const auto round =
      static_cast<std::int64_t>(draft.env->count * draft.algorithm->expected_rollout_length());
  const auto evaluations_at = [&](std::int64_t every) {  // A round has at most one.
    return std::ceil(static_cast<double>(steps) / static_cast<double>(std::max(every, round)));
  };
  double evaluations =
      evaluations_at(draft.eval.every.value_or(std::max<std::int64_t>(steps / 20, 1)));
  auto episodes = static_cast<double>(draft.eval.episodes);
  if (episodes == 0) return 0;
  const double episode_seconds = likely_length(draft, seen) * seen.steps_per_turn * playing;
  const double affordable = 0.1 * training / episode_seconds;  // In episodes.

  // A time limit would change a task whose episodes end late, so only the user may set one.
  const bool may_not_end = seen.lengths.empty() && seen.longest_unfinished >= long_episode;
  if (may_not_end) {
    config.remark(fmt::format("If episodes never end, {}.",
                              draft.env->is_vector() ? "truncate them in the environment's step"
                                                     : "set env.time_limit, such as to 1000"));
  }
  const std::string reason =
      may_not_end ? fmt::format("each episode is played whole, and none ended within {} steps",
                                format_count(static_cast<std::int64_t>(seen.longest_unfinished)))
                  : "so that evaluating takes about a tenth of the time";
  const double fewer_evaluations =
      may_not_end
          ? 2
          : std::max(std::floor(affordable / episodes) - closing_evaluations, fewest_evaluations);
  if (!is_set("eval.every") && fewer_evaluations < evaluations) {
    const std::int64_t every =
        std::llround(std::ceil(static_cast<double>(steps) / fewer_evaluations));
    config.set("eval.every", every, reason);
    evaluations = evaluations_at(every);
  }
  const double fewer_episodes =
      may_not_end
          ? 2
          : std::max(std::floor(affordable / (evaluations + closing_evaluations)), fewest_episodes);
  if (!is_set("eval.episodes") && fewer_episodes < episodes) {
    episodes = fewer_episodes;
    config.set("eval.episodes", std::llround(episodes), reason);
  }
  return (evaluations + closing_evaluations) * episodes * episode_seconds;
}

}  // namespace

double likely_length(const Config& draft, const EnvProfile& seen) {
  auto length = static_cast<double>(seen.longest_unfinished);
  for (const double ended : seen.lengths) length = std::max(length, ended);
  if (seen.lengths.empty() || seen.truncations > 0 || seen.rewards.high <= 0 ||
      seen.rewarded_steps * 2 < seen.steps)
    return length;
  const Value options = draft.env->task_options();
  const Value* limit = options.find("max_episode_steps");
  return std::max(length, limit != nullptr && limit->is_number() ? limit->number()
                                                                 : std::min(10 * length, 1000.0));
}

void choose_budget(const Config& draft, const EnvProfile& seen, StepCosts costs,
                   CommentedConfig& config) {
  const auto is_set = [&](const char* key) { return config.layer().find_path(key) != nullptr; };
  const double playing = seen.seconds_per_step + costs.acting, cost = playing + costs.learning;
  const std::int64_t steps =
      is_set("run.steps") ? draft.run.steps : affordable_steps(cost, seen.spaces);

  const std::size_t threads = draft.run.thread_count();
  const double training = static_cast<double>(steps) * cost / static_cast<double>(threads);
  const double evaluating = choose_evaluation(draft, seen, steps, training, playing, config);
  config.set("run.steps", steps,
             fmt::format("{} of {}; raise this if the return is still rising",
                         roughly(training + evaluating),
                         threads == 1 ? "one core" : fmt::format("{} cores", threads)));
}

}  // namespace rltrain
