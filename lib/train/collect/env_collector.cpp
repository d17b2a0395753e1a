#include "train/collect/env_collector.hpp"

#include <algorithm>
#include <utility>

#include "env/value_ranges.hpp"
#include "train/collect/threaded_batch.hpp"

namespace rltrain {
namespace {

std::unique_ptr<Environment> make_environment(const Plan& plan, std::size_t worker,
                                              ThreadPool& threads) {
  const EnvOptions& env = *plan.config.env;
  const std::size_t num_envs = plan.policy().roles.count();
  auto environment = step_on_threads(
      env.is_remote() ? ThreadPool::serial() : threads, num_envs, [&](std::size_t count) {
        return create_environment(plan.config, env, count, EnvPurpose::training, worker);
      });
  if (worker == 0) environment = watch_ranges(std::move(environment), env.preprocess);
  return add_delay(adapt_actions(plan, std::move(environment), num_envs), env.delay, num_envs,
                   worker);
}

}  // namespace

EnvCollector::EnvCollector(const Plan& plan, std::size_t worker, WorkerContext context,
                           Recorder& recorder)
    : Collector(plan, worker, plan.policy().roles.count(), context.clock, recorder),
      roles_(plan.policy().roles),
      runner_(make_environment(plan, worker, context.threads), plan.config.env->id, roles_.count(),
              context.heartbeat),
      actor_(plan.config.algorithm->make_actor({plan.policy().architecture, plan.policy().spaces,
                                                roles_, Mode::sample, true, context.threads})),
      progress_{0, plan.config.run.steps} {
  for (const VariedConstant& constant : plan.config.env->variation.constants(true)) {
    if (!constant.is_drawn)
      curriculum_.emplace_back(constant.range, recorder.declare("curriculum_" + constant.name));
  }
  start_episodes(seed_);
  if (!plan.config.back_translation) return;
  back_translator_.emplace(plan, runner_, seed_ / "back-translation", context.heartbeat);
  generated_return_ = recorder.declare("generated_return");
}

void EnvCollector::start_episodes(Seed seed) {
  for (std::size_t env_index = 0; env_index < roles_.count(); ++env_index)
    runner_.reset(env_index, seed / env_index);
}

void EnvCollector::set_progress(Progress progress) {
  progress_ = progress;
  runner_.environment().set_progress(progress);
}

void EnvCollector::start_round(Progress progress) {
  if (!curriculum_.empty()) set_progress(progress);
  for (const auto& [ramp, metric] : curriculum_) recorder_.record(metric, ramp.at(progress_));
  runner_.rollout.restart();
  std::ranges::fill(runner_.active, 1);
}

void EnvCollector::choose_actions(const Round& round) {
  const auto& [parameters, preprocessor] = round.policies.front();
  if (back_translator_) back_translator_->replace_episodes();
  runner_.choose_actions(*actor_, parameters, preprocessor, round.progress);
  if (back_translator_) runner_.rollout.mark_generated(back_translator_->is_generated());
}

void EnvCollector::take_actions() {
  for (const EnvRunner::Episode& episode : runner_.step()) {
    if (roles_.policy().contains(episode.env_index)) record(episode);
    if (completes_round(episode.env_index)) runner_.active[episode.env_index] = 0;
  }
}

// A learner needs at least one step that is not void.
bool EnvCollector::may_end_round() const {
  return runner_.void_steps < runner_.rollout.duration() * runner_.rollout.num_envs();
}

std::size_t EnvCollector::end_round() {
  if (std::exchange(runner_.void_steps, 0) > 0) runner_.rollout.drop_void_steps();
  return runner_.rollout.step_count();
}

void EnvCollector::record(const EnvRunner::Episode& episode) {
  if (back_translator_ && back_translator_->is_generated()[episode.env_index] != 0)
    return recorder_.record(generated_return_, episode.total_reward);
  record_episode(episode.total_reward, episode.length,
                 [&] { return runner_.metrics(episode.env_index); });
}

void EnvCollector::persist(const Archive& archive) {
  if (!curriculum_.empty()) {
    archive.scalar("curriculum_step", progress_.step);
    set_progress(progress_);
  }
  runner_.persist(archive.within("env"));
  if (archive.is_loading() && !resumes_exactly()) restart_episodes(runner_.steps());
  actor_->persist(archive.within("actor"));
  if (back_translator_) back_translator_->persist(archive.within("back_translation"));
  Collector::persist(archive);
}

}  // namespace rltrain
