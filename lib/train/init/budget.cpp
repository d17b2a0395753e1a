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

}  // namespace

void choose_budget(const Config& draft, const EnvProfile& seen, StepCosts costs,
                   CommentedConfig& config) {
  const auto is_set = [&](const char* key) { return config.layer().find_path(key) != nullptr; };
  const double playing = seen.seconds_per_step + costs.acting, cost = playing + costs.learning;
  const std::int64_t steps =
      is_set("run.steps") ? draft.run.steps : affordable_steps(cost, seen.spaces);

  // A time limit would change a task whose episodes end late, so only the user may set one.
  const bool may_not_end = seen.lengths.empty() && seen.longest_unfinished >= long_episode;
  std::size_t episodes = draft.eval.episodes;
  std::int64_t every = draft.eval.every.value_or(std::max<std::int64_t>(steps / 20, 1));
  if (may_not_end) {
    config.remark(fmt::format("If episodes never end, {}.",
                              draft.env->is_vector() ? "truncate them in the environment's step"
                                                     : "set env.time_limit, such as to 1000"));
    if (!is_set("eval.episodes")) {
      config.set("eval.episodes", episodes = 2,
                 fmt::format("each is played whole, and none ended within {} steps",
                             format_count(static_cast<std::int64_t>(seen.longest_unfinished))));
    }
    if (!is_set("eval.every"))
      config.set("eval.every", every = std::max<std::int64_t>(steps / 2, 1),
                 "so evaluating takes long");
  }

  // A round has at most one evaluation. The held-out episodes are played twice: by the best policy,
  // and by the last.
  const std::size_t round = draft.env->count * draft.algorithm->expected_rollout_length();
  every = std::max(every, static_cast<std::int64_t>(round));
  const double evaluations = std::ceil(static_cast<double>(steps) / static_cast<double>(every)) + 2;
  auto length = static_cast<double>(seen.longest_unfinished);
  for (const double ended : seen.lengths) length = std::max(length, ended);
  const double evaluating =
      evaluations * static_cast<double>(episodes) * length * seen.steps_per_turn * playing;
  const std::size_t threads = draft.run.thread_count();
  config.set("run.steps", steps,
             fmt::format("{} of {}; raise this if the return is still rising",
                         roughly(static_cast<double>(steps) * cost / static_cast<double>(threads) +
                                 evaluating),
                         threads == 1 ? "one core" : fmt::format("{} cores", threads)));
}

}  // namespace rltrain
