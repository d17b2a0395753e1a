#include "env/probe/env_check.hpp"

#include <cmath>

#include "env/probe/repeatability.hpp"
#include "env/probe/step_stats.hpp"
#include "metrics/statistics.hpp"

namespace rltrain {
namespace {

/// Notes who acts, and who leaves before an episode ends.
class Attendance {
 public:
  explicit Attendance(const Runner& runner) : runner_(runner), has_acted_(runner.agents().size()) {}

  void add_turn(std::size_t decisions) { is_simultaneous_ |= decisions > runner_.num_envs(); }

  void add_step(std::size_t seat, DoneType done) {
    has_acted_[runner_.agent_of(seat)] = true;
    leave_early_ |=
        done != DoneType::none && std::ranges::count(runner_.ended_episodes(), runner_.env_of(seat),
                                                     &Runner::Episode::env_index) == 0;
  }

  Finding finding() const {
    Names idle;
    for (std::size_t agent = 0; agent < has_acted_.size(); ++agent) {
      if (!has_acted_[agent]) idle.push_back(runner_.agents()[agent].name);
    }
    const std::string detail =
        fmt::format("{} that act {}{}", has_acted_.size(), is_simultaneous_ ? "at once" : "in turn",
                    leave_early_ ? "; some leave before the episode ends" : "");
    if (idle.empty()) return {"agents", Finding::Verdict::ok, detail};
    return {"agents", Finding::Verdict::warning,
            fmt::format("{}; {} never acted", detail, abridge(idle))};
  }

 private:
  const Runner& runner_;
  std::vector<bool> has_acted_;
  bool is_simultaneous_ = false, leave_early_ = false;
};

/// Plays random or teacher actions, and gathers statistics for each policy.
class Walk {
 public:
  Walk(const EnvOptions& env, const RunSpaces& policies, const EnvRequest& request)
      : play(env, request), attendance(play.runner), policies_(policies) {
    for (const PolicySpaces& policy : policies)
      stats_.emplace_back(policy.spaces, env.preprocess, play.runner.seat_count());
    for (const Agent& agent : play.runner.agents()) {
      const auto policy = std::ranges::find_if(policies, [&](const PolicySpaces& candidate) {
        return candidate.agents.empty() || std::ranges::count(candidate.agents, agent.name) > 0;
      });
      if (policy == policies.end()) throw Failure("its copies have different agents");
      policy_of_.push_back(static_cast<std::size_t>(policy - policies.begin()));
    }
  }

  void run(const EnvCheckRequest& request, bool follows_teacher) {
    play.reset(request.seed / "walk");
    while (play.steps < request.steps && play.seconds < request.seconds) {
      const std::size_t before = play.steps;
      play.take_turn(follows_teacher);
      attendance.add_turn(play.steps - before);
      record_turn();
    }
  }

  /// The mean return and metrics of the episodes that ended.
  Value means() const {
    Value means = means_of(stats_.front());
    if (!returns_.empty()) means.set("return", mean(returns_));
    for (std::size_t policy = 0; policy < stats_.size(); ++policy) {
      const Value policy_means = stats_[policy].means();
      if (const Value* total = policy_means.find("return");
          total != nullptr && !policies_[policy].name.empty())
        means.set("return_" + policies_[policy].name, *total);
    }
    return means;
  }

  Value means_of(const StepStats& stats) const {
    const EpisodeDataset* dataset = play.runner.environment().dataset();
    return dataset != nullptr && dataset->summarize ? dataset->summarize(stats.means())
                                                    : stats.means();
  }

  /// Adds `find(stats)` for each policy that took a step.
  void report(std::vector<Finding>& findings, FunctionRef<Finding(const StepStats&)> find) const {
    for (std::size_t policy = 0; policy < stats_.size(); ++policy) {
      if (stats_[policy].steps() == 0) continue;
      std::string& detail = findings.emplace_back(find(stats_[policy])).detail;
      if (stats_.size() > 1) detail = fmt::format("for {}, {}", policies_[policy].name, detail);
    }
  }

  RandomPlay play;
  Attendance attendance;

 private:
  void record_turn() {
    Runner& runner = play.runner;
    const auto turn = static_cast<std::size_t>(runner.turns());
    runner.drain([&](std::size_t seat, const Transition& step) {
      if (step.done == DoneType::reset) return;
      attendance.add_step(seat, step.done);
      StepStats& stats = stats_[policy_of_[runner.agent_of(seat)]];
      if (step.starts) stats.add_observation(step.observation, turn - 1);
      if (!is_void(step.done)) stats.add_observation(step.next_observation, turn);
      stats.add_step(seat, step.reward, step.done);
    });
    for (const Runner::Episode& episode : runner.ended_episodes()) {
      returns_.push_back(mean_return(episode));
      for (std::size_t policy = 0; policy < stats_.size(); ++policy) {
        const double total =
            mean_return(episode, [&](std::size_t agent) { return policy_of_[agent] == policy; });
        if (!std::isnan(total))
          stats_[policy].add_episode(total, runner.metrics(episode.env_index));
      }
    }
  }

  const RunSpaces& policies_;
  std::vector<std::size_t> policy_of_;  // By agent.
  std::vector<StepStats> stats_;        // By policy.
  std::vector<double> returns_;
};

}  // namespace

bool EnvCheck::has_passed() const {
  return std::ranges::count(findings, Finding::Verdict::failed, &Finding::verdict) == 0;
}

EnvCheck check_env(const EnvOptions& env, const RunSpaces& policies,
                   const EnvCheckRequest& request) {
  using enum Finding::Verdict;
  const EnvRequest two{.num_envs = 2,
                       .timeout = request.timeout,
                       .seed = request.seed,
                       .purpose = EnvPurpose::inspection,
                       .info_keys = request.info_keys,
                       .needs_state = policies.front().spaces.has_privileged_parts(),
                       .needs_teachers = policies.front().spaces.has_teacher};
  EnvRequest many = two;
  many.num_envs = env.count;
  if (env.is_vector()) many.purpose = EnvPurpose::training;
  for (const EnvRequest& each : {many, two, many}) env.start_early(each);
  Walk walk(env, policies, many);
  std::optional<RandomPlay> pair;
  if (!env.is_shared) pair.emplace(env, two);

  EnvCheck result;
  std::vector<Finding>& findings = result.findings;
  try {
    walk.run(request, false);
    result.steps_per_second = static_cast<double>(walk.play.steps) / walk.play.seconds;
    if (is_multi_agent(walk.play.runner.agents())) findings.push_back(walk.attendance.finding());
    walk.report(findings, std::mem_fn(&StepStats::bounds));
    walk.report(findings,
                [&](const StepStats& stats) { return stats.rewards(walk.means_of(stats)); });
    walk.report(findings, std::mem_fn(&StepStats::endings));
    if (pair) findings.push_back(check_seeding(*pair, request.seed));
    if (env.is_remote()) {
      pair.reset();
      RandomPlay fresh(env, many);
      findings.push_back(check_resuming(walk.play, fresh, env.is_shared));
    } else if (pair && pair->runner.environment().can_save()) {
      RandomPlay other(env, two);
      findings.push_back(check_saving(*pair, other, request.seed));
    } else {
      findings.push_back({"saving", ok, "none: a resume restarts episodes"});
    }
    walk.report(findings, std::mem_fn(&StepStats::ranges));
    result.players.set("random", walk.means());
    if (!policies.front().spaces.has_teacher) return result;

    Walk taught(env, policies, many);
    taught.run(request, true);
    findings.push_back({"teacher", ok, describe_means(taught.means())});
    result.players.set("teacher", taught.means());
  } catch (const Failure& failure) {
    findings.push_back({"stepping", failed, failure.what()});
  }
  return result;
}

}  // namespace rltrain
