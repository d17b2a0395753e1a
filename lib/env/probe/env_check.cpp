#include "env/probe/env_check.hpp"

#include <algorithm>
#include <utility>

#include "base/bytes.hpp"
#include "env/probe/repeatability.hpp"
#include "env/probe/step_stats.hpp"
#include "env/random_player.hpp"

namespace rltrain {
namespace {

using Verdict = Finding::Verdict;

/// Steps a batch many times, and gathers statistics.
class RolloutProbe {
 public:
  RolloutProbe(const EnvOptions& env, const EnvCheckRequest& request)
      : player_(env.create({env.count, request.timeout, request.seed,
                            env.is_vector() ? EnvPurpose::training : EnvPurpose::inspection}),
                env.count),
        stats_(spaces(), env.preprocess, env.count),
        returns_(env.count) {}

  const Spaces& spaces() const { return player_.environment->spaces(); }
  const StepStats& stats() const { return stats_; }

  void run(const EnvCheckRequest& request, bool follows_teacher = false) {
    player_.follows_teacher = follows_teacher;
    for (std::size_t env_index = 0; env_index < returns_.size(); ++env_index) {
      player_.reset(env_index, request.seed / "walk" / env_index);
      stats_.add_observation(player_.buffers.observations.view().row(env_index), player_.steps);
    }
    while (stats_.steps() < request.steps && player_.seconds < request.seconds) {
      player_.step();
      for (std::size_t env_index = 0; env_index < returns_.size(); ++env_index)
        record_step(env_index);
    }
  }

  double steps_per_second() const { return static_cast<double>(stats_.steps()) / player_.seconds; }

  Value means() const {
    const EpisodeDataset* dataset = player_.environment->dataset();
    return dataset != nullptr && dataset->summarize ? dataset->summarize(stats_.means())
                                                    : stats_.means();
  }

 private:
  void record_step(std::size_t env_index) {
    const StepBuffers& step = player_.buffers;
    if (step.dones[env_index] == DoneType::reset) return;
    returns_[env_index] += step.rewards[env_index];
    stats_.add_observation(step.next_observation(env_index), player_.steps);
    stats_.add_step(env_index, step.rewards[env_index], step.dones[env_index]);
    if (step.dones[env_index] == DoneType::none) return;
    stats_.add_observation(step.observations.view().row(env_index), player_.steps);
    stats_.add_episode(std::exchange(returns_[env_index], 0),
                       player_.environment->metrics(env_index));
  }

  RandomPlayer player_;
  StepStats stats_;
  std::vector<double> returns_;
};

/// Steps one environment while the others are inactive.
Trace record_trace(RandomPlayer& player, std::size_t env_index) {
  StepBuffers& step = player.buffers;
  std::ranges::fill(step.active, 0);
  step.active[env_index] = 1;
  Trace trace(1);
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

Finding try_seeding(RandomPlayer& player, Seed seed) {
  const auto play = [&](std::size_t env_index, Seed env_seed) {
    player.reset(env_index, env_seed);
    player.randoms[env_index] = Random(seed / "actions");
    return record_trace(player, env_index);
  };
  return check_seeding(play, seed);
}

Finding try_saving(RandomPlayer& player, Seed seed) {
  Environment& environment = *player.environment;
  if (!environment.can_save()) return cannot_save();
  player.reset(0, seed / 2);
  record_trace(player, 0);
  environment.load(1, environment.save(0));
  player.randoms[1] = player.randoms[0];
  const Matrix observations = player.buffers.observations.view();
  std::ranges::copy(observations.row(0), observations.row(1).begin());
  return check_saving(record_trace(player, 0), record_trace(player, 1));
}

}  // namespace

bool EnvCheck::has_passed() const {
  return std::ranges::count(findings, Verdict::failed, &Finding::verdict) == 0;
}

EnvCheck check_env(const EnvOptions& env, const EnvCheckRequest& request) {
  RolloutProbe random_probe(env, request);
  RandomPlayer pair(env.create({2, request.timeout, request.seed, EnvPurpose::inspection}), 2);
  EnvCheck result{{{"", random_probe.spaces()}}, {}, {}};
  try {
    random_probe.run(request);
    const StepStats& stats = random_probe.stats();
    result.findings = {stats.bounds(), stats.rewards(random_probe.means()), stats.endings()};
    result.steps_per_second = random_probe.steps_per_second();
    result.findings.push_back(try_seeding(pair, request.seed));
    result.findings.push_back(try_saving(pair, request.seed));
    result.findings.push_back(stats.ranges());
    result.players.set("random", random_probe.means());
    if (!random_probe.spaces().has_teacher) return result;
    RolloutProbe teacher_probe(env, request);
    teacher_probe.run(request, true);
    result.findings.push_back({"teacher", Verdict::ok, describe_means(teacher_probe.means())});
    result.players.set("teacher", teacher_probe.means());
  } catch (const Failure& failure) {
    result.findings.push_back({"stepping", Verdict::failed, failure.what()});
  }
  return result;
}

}  // namespace rltrain
