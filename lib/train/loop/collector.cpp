#include "train/loop/collector.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/error.hpp"
#include "base/text/quantities.hpp"
#include "env/value_ranges.hpp"
#include "train/loop/threaded_batch.hpp"

namespace rltrain {
namespace {

/// The interval is prime, so that the timed steps do not always fall at one place in a rollout.
constexpr std::size_t steps_between_timings = 13;

std::unique_ptr<Environment> make_environment(const Plan& plan, std::size_t worker,
                                              ThreadPool& threads) {
  const EnvOptions& env = *plan.config.env;
  const std::size_t num_envs = plan.config.env_roles().count();
  auto environment = step_on_threads(
      env.is_remote() ? ThreadPool::serial() : threads, num_envs, [&](std::size_t count) {
        return create_environment(plan.config, env, count, EnvPurpose::training, worker);
      });
  if (worker == 0) environment = watch_ranges(std::move(environment), env.preprocess);
  return add_delay(adapt_actions(plan, std::move(environment), num_envs), env.delay, num_envs,
                   worker);
}

}  // namespace

Collector::Collector(const Plan& plan, std::size_t worker, WorkerContext context,
                     Recorder& recorder)
    : algorithm_(*plan.config.algorithm),
      roles_(plan.config.env_roles()),
      seed_(plan.seed() / "train" / worker),
      context_(context),
      recorder_(recorder),
      episode_return_(recorder.declare("episode_return")),
      episode_length_(recorder.declare("episode_length")),
      runner_(make_environment(plan, worker, context.threads), plan.config.env->id, roles_.count(),
              context.heartbeat),
      actor_(algorithm_.make_actor(
          {plan.architecture, plan.spaces, roles_, Mode::sample, true, context.threads})),
      progress_{0, plan.config.run.steps},
      episodes_(roles_.count()),
      max_episode_steps_(std::max({plan.config.eval.max_steps, EvalOptions().max_steps,
                                   plan.config.env->time_limit.value_or(0)})),
      expected_duration_(algorithm_.rollout.value_or(0)) {
  const EnvOptions& env = *plan.config.env;
  for (const std::string& name : env.logged_metrics())
    env_metrics_.emplace_back(name, recorder.declare("episode_" + reported_name(name)));
  if (env.reports_each_step() && !find_name(env.logged_metrics(), success_metric)) {
    env_metrics_.emplace_back(success_metric,
                              recorder.declare_optional(fmt::format("episode_{}", success_metric)));
  }
  for (const VariedConstant& constant : env.variation.constants(true)) {
    if (!constant.is_drawn)
      curriculum_.emplace_back(constant.range, recorder.declare("curriculum_" + constant.name));
  }
  start_episodes(seed_);
  if (!plan.config.back_translation) return;
  back_translator_.emplace(plan, runner_, seed_ / "back-translation", context.heartbeat);
  generated_return_ = recorder.declare("generated_return");
}

void Collector::start_episodes(Seed seed) {
  for (std::size_t env_index = 0; env_index < episodes_.size(); ++env_index)
    runner_.reset(env_index, seed / env_index);
}

void Collector::set_progress(Progress progress) {
  progress_ = progress;
  runner_.environment().set_progress(progress);
}

const Rollout& Collector::next(Sync& sync, const Preprocessor& preprocessor) {
  PhaseClock& clock = context_.clock;
  clock.enter(Phase::predict);
  const double predict_before = clock.times[Phase::predict];

  if (!curriculum_.empty()) set_progress(sync.progress());
  for (const auto& [ramp, metric] : curriculum_) recorder_.record(metric, ramp.at(progress_));

  Rollout& rollout = runner_.rollout;
  rollout.restart();
  std::ranges::fill(runner_.active, 1);
  std::ranges::fill(episodes_, 0);
  for (std::size_t envs_done = 0;;) {
    envs_done += step(sync, preprocessor);
    // A learner needs at least one step that was more than a reset.
    if (runner_.resets == rollout.duration() * rollout.num_envs()) continue;
    if (rollout.duration() >= algorithm_.rollout.value_or(SIZE_MAX) ||
        envs_done == rollout.num_envs()) {
      if (!std::exchange(was_preempted_, false)) expected_duration_ = rollout.duration();
      break;
    }
    if (algorithm_.rollout_episodes &&
        rollout.duration() / *algorithm_.rollout_episodes >= max_episode_steps_) {
      throw Failure(fmt::format(
          "after {} steps, a round still waits for algorithm.rollout_episodes to end; start again "
          "with env.time_limit, or with algorithm.rollout instead",
          format_count(static_cast<std::int64_t>(rollout.duration()))));
    }
    if (expected_duration_ > 0 && sync.preempts(static_cast<double>(rollout.duration()) /
                                                static_cast<double>(expected_duration_))) {
      ++preemptions_;
      was_preempted_ = true;
      break;
    }
  }
  sync.end_rollout();
  if (std::exchange(runner_.resets, 0) > 0) rollout.drop_resets();

  clock.enter(Phase::other);
  const double env_fraction = timed_env_ / std::max(timed_env_ + timed_predict_, 1e-12);
  const double env_seconds = env_fraction * (clock.times[Phase::predict] - predict_before);
  clock.times[Phase::predict] -= env_seconds;
  clock.times[Phase::env] += env_seconds;
  return rollout;
}

std::size_t Collector::step(const Sync& sync, const Preprocessor& preprocessor) {
  if (back_translator_) back_translator_->replace_episodes();
  const bool is_timed = steps_taken_++ % steps_between_timings == 0;
  const auto now = [is_timed] { return is_timed ? Clock::now() : Clock::time_point(); };
  const Clock::time_point start = now();
  runner_.choose_actions(*actor_, sync.parameters(), preprocessor, sync.progress());
  if (back_translator_) runner_.rollout.mark_generated(back_translator_->is_generated());
  const Clock::time_point acted = now();
  const std::span<const EnvRunner::Episode> ended = runner_.step();
  timed_env_ += seconds_between(acted, now());
  timed_predict_ += seconds_between(start, acted);

  std::size_t envs_done = 0;
  for (const EnvRunner::Episode& episode : ended) {
    if (roles_.policy().contains(episode.env_index)) record(episode);
    if (++episodes_[episode.env_index] != algorithm_.rollout_episodes) continue;
    runner_.active[episode.env_index] = 0;
    ++envs_done;
  }
  return envs_done;
}

void Collector::record(const EnvRunner::Episode& episode) {
  if (back_translator_ && back_translator_->is_generated()[episode.env_index] != 0)
    return recorder_.record(generated_return_, episode.total_reward);
  recorder_.record(episode_return_, episode.total_reward);
  recorder_.record(episode_length_, episode.length);
  const Value reported = env_metrics_.empty() ? Value() : runner_.metrics(episode.env_index);
  for (const auto& [name, metric] : env_metrics_) {
    const Value* value = reported.find(name);
    if (value != nullptr && std::isfinite(value->number()))
      recorder_.record(metric, value->number());
  }
  const double recent = recent_return();
  recent_return_.store(
      std::isnan(recent) ? episode.total_reward : std::lerp(recent, episode.total_reward, 0.1),
      std::memory_order_relaxed);
}

void Collector::persist(const Archive& archive) {
  if (!curriculum_.empty()) {
    archive.scalar("curriculum_step", progress_.step);
    set_progress(progress_);
  }
  runner_.persist(archive.within("env"));
  if (archive.is_loading() && !resumes_exactly())
    start_episodes(seed_ / "resumed" / static_cast<std::uint64_t>(runner_.steps()));
  actor_->persist(archive.within("actor"));
  if (back_translator_) back_translator_->persist(archive.within("back_translation"));
  archive.scalar("preemptions", preemptions_);
  archive.scalar("usual_duration", expected_duration_);
  archive.scalar("was_cut", was_preempted_);
}

}  // namespace rltrain
