// Checks an environment with several agents, by letting all of them act at random.
#include <fmt/format.h>

#include <cmath>

#include "base/bytes.hpp"
#include "base/clock.hpp"
#include "env/agents/runner.hpp"
#include "env/probe/repeatability.hpp"
#include "env/probe/step_stats.hpp"
#include "metrics/statistics.hpp"

namespace rltrain {
namespace {

using Verdict = Finding::Verdict;

/// Counts who joins and who leaves in the course of episodes.
class Attendance {
 public:
  explicit Attendance(const AgentRunner& runner)
      : runner_(runner), has_acted_(runner.agents().size()) {}

  void add_turn(std::size_t decisions) {
    is_simultaneous_ |= decisions > runner_.num_envs();
    for (const auto& [seat, decision] : runner_.completed_steps()) {
      has_acted_[runner_.agent_of(seat)] = true;
      const bool goes_on = std::ranges::count(runner_.ended_episodes(), runner_.env_of(seat),
                                              &AgentRunner::Episode::env_index) == 0;
      leave_early_ |= decision.transition.done != DoneType::none && goes_on;
    }
  }

  Finding finding() const {
    Names idle;
    for (std::size_t agent = 0; agent < has_acted_.size(); ++agent) {
      if (!has_acted_[agent]) idle.push_back(runner_.agents()[agent].name);
    }
    const std::string detail =
        fmt::format("{} that act {}{}", has_acted_.size(), is_simultaneous_ ? "at once" : "in turn",
                    leave_early_ ? "; some leave before the episode ends" : "");
    if (idle.empty()) return {"agents", Verdict::ok, detail};
    return {"agents", Verdict::warning, fmt::format("{}; {} never acted", detail, abridge(idle))};
  }

 private:
  const AgentRunner& runner_;
  std::vector<bool> has_acted_;
  bool is_simultaneous_ = false, leave_early_ = false;
};

/// Takes many random turns, and gathers statistics for each policy.
class TurnProbe {
 public:
  TurnProbe(AgentRunner& runner, const RunSpaces& policies, const PreprocessOptions& preprocess)
      : runner_(runner), policies_(policies), attendance_(runner) {
    for (const PolicySpaces& policy : policies)
      stats_.emplace_back(policy.spaces, preprocess, runner.seat_count());
    for (const Agent& agent : runner.agents()) {
      const auto own = std::ranges::find_if(policies, [&](const PolicySpaces& policy) {
        return std::ranges::count(policy.agents, agent.name) > 0;
      });
      if (own == policies.end()) throw Failure("its copies have different agents");
      policy_of_.push_back(static_cast<std::size_t>(own - policies.begin()));
    }
  }

  void run(const EnvCheckRequest& request, EnvCheck& result) {
    for (std::size_t env_index = 0; env_index < runner_.num_envs(); ++env_index)
      runner_.reset(env_index, request.seed / "walk" / env_index);
    std::size_t steps = 0;
    double seconds = 0;
    while (steps < request.steps && seconds < request.seconds) {
      const Clock::time_point start = Clock::now();
      const std::size_t decisions = runner_.step_at_random();
      seconds += seconds_between(start, Clock::now());
      steps += decisions;
      attendance_.add_turn(decisions);
      record_turn();
    }
    result.steps_per_second = static_cast<double>(steps) / seconds;
    report(result);
  }

 private:
  void record_turn() {
    const auto turn = static_cast<std::size_t>(runner_.turns());
    for (const auto& [seat, decision] : runner_.completed_steps()) {
      const Transition& step = decision.transition;
      StepStats& stats = stats_[policy_of_[runner_.agent_of(seat)]];
      if (step.starts) stats.add_observation(step.observation, turn);
      stats.add_observation(step.next_observation, turn);
      stats.add_step(seat, step.reward, step.done);
    }
    for (const AgentRunner::Episode& episode : runner_.ended_episodes()) {
      returns_.push_back(mean_return(episode, [](std::size_t) { return true; }));
      for (std::size_t policy = 0; policy < stats_.size(); ++policy) {
        const double own =
            mean_return(episode, [&](std::size_t agent) { return policy_of_[agent] == policy; });
        if (!std::isnan(own)) stats_[policy].add_episode(own, runner_.metrics(episode.env_index));
      }
    }
  }

  void report(EnvCheck& result) const {
    result.findings.push_back(attendance_.finding());
    Value means = stats_.front().means();
    if (!returns_.empty()) means.set("return", mean(returns_));
    for (std::size_t policy = 0; policy < stats_.size(); ++policy) {
      const StepStats& stats = stats_[policy];
      const std::string& name = policies_[policy].name;
      const Value own = stats.means();
      if (const Value* total = own.find("return"); total != nullptr && !name.empty())
        means.set("return_" + name, *total);
      if (stats.steps() == 0) continue;
      for (Finding finding :
           {stats.bounds(), stats.rewards(own), stats.endings(), stats.ranges()}) {
        if (stats_.size() > 1) finding.detail = fmt::format("for {}, {}", name, finding.detail);
        result.findings.push_back(std::move(finding));
      }
    }
    result.players.set("random", means);
  }

  AgentRunner& runner_;
  const RunSpaces& policies_;
  std::vector<std::size_t> policy_of_;  // By agent.
  Attendance attendance_;
  std::vector<StepStats> stats_;  // By policy.
  std::vector<double> returns_;
};

/// Plays one copy while the others are inactive.
Trace record_trace(AgentRunner& runner, std::size_t env_index, Seed actions) {
  std::ranges::fill(runner.active(), 0);
  runner.active()[env_index] = 1;
  for (std::size_t agent = 0; agent < runner.agents().size(); ++agent)
    runner.random(runner.seat(env_index, agent)) = Random(actions / agent);
  Trace trace;
  while (trace.size() <= trace_steps) {
    std::string& entry = trace.emplace_back();
    for (std::size_t seat = 0; seat < runner.seat_count(); ++seat) {
      if (!runner.must_act(seat)) continue;
      pack(entry, runner.agent_of(seat));
      pack_all(entry, runner.observation(seat));
    }
    runner.step_at_random();
    for (const auto& [seat, decision] : runner.completed_steps()) {
      pack(entry, decision.transition.reward);
      pack(entry, decision.transition.done);
    }
  }
  return trace;
}

Finding try_saving(AgentRunner& saved, AgentRunner& loaded, Seed seed) {
  if (!saved.environment().can_save()) return cannot_save();
  Tensors state;
  saved.persist(Archive::saving_to(state));
  loaded.persist(Archive::loading_from(state));
  return check_saving(record_trace(saved, 0, seed), record_trace(loaded, 0, seed));
}

}  // namespace

EnvCheck check_agents(const EnvOptions& env, const RunSpaces& policies,
                      const EnvCheckRequest& request) {
  Heartbeat heartbeat;
  const auto make_runner = [&](std::size_t num_envs) {
    const EnvRequest wanted{.num_envs = num_envs,
                            .timeout = request.timeout,
                            .seed = request.seed,
                            .purpose = EnvPurpose::inspection,
                            .needs_state = policies.front().spaces.has_state()};
    return AgentRunner(env.create_multi_agent(wanted), env.id, num_envs, heartbeat);
  };
  const std::size_t num_envs = std::max<std::size_t>(env.count, 2);
  AgentRunner walker = make_runner(num_envs), tracer = make_runner(num_envs);
  EnvCheck result{policies, {}, {}};
  try {
    TurnProbe(walker, policies, env.preprocess).run(request, result);
    const auto play = [&](std::size_t env_index, Seed seed) {
      tracer.reset(env_index, seed);
      return record_trace(tracer, env_index, request.seed / "actions");
    };
    Finding seeding = check_seeding(play, request.seed);
    if (seeding.verdict == Verdict::warning)
      seeding = {"seeding", Verdict::ok,
                 "it repeats, and like many games it leaves nothing to chance"};
    result.findings.push_back(seeding);
    result.findings.push_back(try_saving(walker, tracer, request.seed));
  } catch (const Failure& failure) {
    result.findings.push_back({"stepping", Verdict::failed, failure.what()});
  }
  return result;
}

}  // namespace rltrain
