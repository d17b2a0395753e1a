#include "env/env_check.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <utility>

#include "base/bytes.hpp"
#include "base/text/quantities.hpp"
#include "env/random_player.hpp"
#include "env/value_ranges.hpp"
#include "metrics/statistics.hpp"

namespace rltrain {
namespace {

using Verdict = Finding::Verdict;

constexpr std::size_t trace_steps = 200;

/// Steps a batch many times, and gathers statistics on its observations, rewards and episodes.
class RolloutProbe {
 public:
  RolloutProbe(const EnvOptions& env, const EnvCheckRequest& request)
      : player_(env.create({env.count, request.timeout, request.seed,
                            env.is_vector() ? EnvPurpose::training : EnvPurpose::inspection}),
                env.count),
        layout_(spaces().row_layout()),
        ranges_(spaces(), env.preprocess),
        lengths_(env.count),
        returns_(env.count) {}

  const Spaces& spaces() const { return player_.environment->spaces(); }

  void run(const EnvCheckRequest& request, bool follows_teacher = false) {
    player_.follows_teacher = follows_teacher;
    for (std::size_t env_index = 0; env_index < lengths_.size(); ++env_index) {
      player_.reset(env_index, request.seed / "walk" / env_index);
      check_bounds(player_.buffers.observations.view().row(env_index));
    }
    while (steps_ < request.steps && player_.seconds < request.seconds) {
      player_.step();
      for (std::size_t env_index = 0; env_index < lengths_.size(); ++env_index)
        record_step(env_index);
    }
  }

  double steps_per_second() const { return static_cast<double>(steps_) / player_.seconds; }

  Finding bounds() const {
    if (!out_of_bounds_.empty()) return {"spaces", Verdict::failed, out_of_bounds_};
    return {
        "spaces", Verdict::ok,
        fmt::format("{} steps stayed finite and within them", format_count(std::int64_t(steps_)))};
  }

  Finding ranges() const {
    Names messages;
    for (const auto& problems : {ranges_.too_small(), ranges_.too_large()}) {
      for (const ValueRanges::Problem& problem : problems) messages.push_back(problem.message);
    }
    if (messages.empty()) return {"ranges", Verdict::ok, "no value is too large or too small"};
    return {"ranges", Verdict::warning, join(messages, ". ")};
  }

  Finding endings() const {
    if (terminated_ + truncated_ == 0) {
      return {"endings", Verdict::warning,
              fmt::format("no episode ended within {} steps; if none can, set env.time_limit",
                          lengths_.front())};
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

  Finding rewards() const {
    if (min_reward_ == max_reward_ && min_reward_ == 0)
      return {"rewards", Verdict::warning, "random actions never earned anything but 0"};
    return {
        "rewards", Verdict::ok,
        fmt::format("from {:.4g} to {:.4g}; at random, {}", min_reward_, max_reward_, summary())};
  }

  Value means() const {
    Value table = Value::table();
    for (const auto& [name, values] : metrics_) table.set(name, mean(values));
    const EpisodeDataset* dataset = player_.environment->dataset();
    return dataset != nullptr && dataset->summarize ? dataset->summarize(table) : table;
  }

  std::string summary() const {
    Names parts;
    const Value table = means();
    for (const auto& [name, value] : table.members())
      parts.push_back(fmt::format("{} {:.4g}", name, value.number()));
    return parts.empty() ? "no episode ended" : join(parts);
  }

 private:
  void record_step(std::size_t env_index) {
    const StepBuffers& step = player_.buffers;
    if (step.dones[env_index] == DoneType::reset) return;
    ++steps_;
    ++lengths_[env_index];
    returns_[env_index] += step.rewards[env_index];
    check_bounds(step.next_observation(env_index));
    ranges_.add_observation(step.observations.view().row(env_index));
    ranges_.add_reward(step.rewards[env_index]);
    min_reward_ = std::min(min_reward_, step.rewards[env_index]);
    max_reward_ = std::max(max_reward_, step.rewards[env_index]);
    if (step.dones[env_index] == DoneType::none) return;
    check_bounds(step.observations.view().row(env_index));
    ++(step.dones[env_index] == DoneType::terminated ? terminated_ : truncated_);
    episode_lengths_.insert(std::exchange(lengths_[env_index], 0));
    const Value metrics = player_.environment->metrics(env_index);
    for (const Value::Member& metric : metrics.members()) {
      if (metric.key != "return" && std::isfinite(metric.value.number()))
        metrics_[metric.key].push_back(metric.value.number());
    }
    metrics_["return"].push_back(std::exchange(returns_[env_index], 0));
  }

  void check_bounds(std::span<const float> row) {
    for (std::size_t index = 0; index < layout_.parts.size() && out_of_bounds_.empty(); ++index) {
      const ObservationPart& part = spaces().observation[index];
      if (part.type != ObservationPart::Type::real || part.low.empty()) continue;
      const std::span<const float> values = layout_.parts[index].of(row);
      for (std::size_t i = 0; i < values.size(); ++i) {
        if (values[i] >= part.low_at(i) && values[i] <= part.high_at(i)) continue;
        out_of_bounds_ =
            fmt::format("at step {}, element {} of {} is {}, outside [{}, {}]", player_.steps, i,
                        part.name, values[i], part.low_at(i), part.high_at(i));
      }
    }
  }

  RandomPlayer player_;
  RowLayout layout_;
  ValueRanges ranges_;
  std::vector<std::size_t> lengths_;
  std::vector<double> returns_;
  std::size_t steps_ = 0, terminated_ = 0, truncated_ = 0;
  std::set<std::size_t> episode_lengths_;
  std::map<std::string, std::vector<double>> metrics_;
  double min_reward_ = INFINITY, max_reward_ = -INFINITY;
  std::string out_of_bounds_;
};

/// Steps one environment while the others are inactive. Returns the bytes of each step's results.
Names record_trace(RandomPlayer& player, std::size_t env_index) {
  StepBuffers& step = player.buffers;
  std::ranges::fill(step.active, 0);
  step.active[env_index] = 1;
  Names trace(1);
  pack_all(trace.back(), step.observations.view().row(env_index));
  while (trace.size() <= trace_steps) {
    player.step();
    std::string& entry = trace.emplace_back();
    pack_all(entry, step.next_observation(env_index));
    pack_all(entry, step.observations.view().row(env_index));
    pack(entry, step.rewards[env_index]);
    pack(entry, step.dones[env_index]);
  }
  return trace;
}

std::optional<std::ptrdiff_t> first_difference(const Names& a, const Names& b) {
  const auto difference = std::ranges::mismatch(a, b).in1;
  return difference == a.end() ? std::nullopt : std::optional(difference - a.begin());
}

Finding check_seeding(RandomPlayer& player, Seed seed) {
  const auto play = [&](std::size_t env_index, Seed env_seed) {
    player.reset(env_index, env_seed);
    player.randoms[env_index] = Random(seed / "actions");
    return record_trace(player, env_index);
  };
  const Names first = play(0, seed / 0);
  if (const auto step = first_difference(first, play(1, seed / 0))) {
    return {"seeding", Verdict::failed,
            fmt::format("two copies with one seed differ at step {}: take all randomness from the "
                        "seed, and share no state",
                        *step)};
  }
  const bool varies = play(0, seed / 1) != first;
  if (const auto step = first_difference(first, play(0, seed / 0))) {
    return {"seeding", Verdict::failed,
            fmt::format("a used copy differs from a new one at step {}: something survives a reset",
                        *step)};
  }
  if (!varies) return {"seeding", Verdict::warning, "it repeats, but another seed changed nothing"};
  return {"seeding", Verdict::ok, "one seed repeats on new and used copies, and another differs"};
}

Finding check_saving(RandomPlayer& player, Seed seed) {
  Environment& environment = *player.environment;
  if (!environment.can_save()) return {"saving", Verdict::ok, "none: a resume restarts episodes"};
  player.reset(0, seed / 2);
  record_trace(player, 0);
  environment.load(1, environment.save(0));
  player.randoms[1] = player.randoms[0];
  const Matrix observations = player.buffers.observations.view();
  std::ranges::copy(observations.row(0), observations.row(1).begin());
  if (const auto step = first_difference(record_trace(player, 0), record_trace(player, 1))) {
    return {"saving", Verdict::failed,
            fmt::format("a loaded copy differs from the saved one after {} steps", *step)};
  }
  return {"saving", Verdict::ok, "a loaded copy goes on as the saved one does"};
}

}  // namespace

bool EnvCheck::has_passed() const {
  return std::ranges::count(findings, Verdict::failed, &Finding::verdict) == 0;
}

EnvCheck check_env(const EnvOptions& env, const EnvCheckRequest& request) {
  RolloutProbe random_probe(env, request);
  RandomPlayer pair(env.create({2, request.timeout, request.seed, EnvPurpose::inspection}), 2);
  EnvCheck result{random_probe.spaces(), {}, {}};
  try {
    random_probe.run(request);
    result.findings = {random_probe.bounds(), random_probe.rewards(), random_probe.endings()};
    result.steps_per_second = random_probe.steps_per_second();
    result.findings.push_back(check_seeding(pair, request.seed));
    result.findings.push_back(check_saving(pair, request.seed));
    result.findings.push_back(random_probe.ranges());
    result.players.set("random", random_probe.means());
    if (!random_probe.spaces().has_teacher) return result;
    RolloutProbe teacher_probe(env, request);
    teacher_probe.run(request, true);
    result.findings.push_back({"teacher", Verdict::ok, teacher_probe.summary()});
    result.players.set("teacher", teacher_probe.means());
  } catch (const Failure& failure) {
    result.findings.push_back({"stepping", Verdict::failed, failure.what()});
  }
  return result;
}

}  // namespace rltrain
