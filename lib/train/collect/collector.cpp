#include "train/collect/collector.hpp"

#include <cmath>
#include <utility>

#include "env/value_ranges.hpp"
#include "train/collect/threaded_batch.hpp"

namespace rltrain {
namespace {

/// The interval is prime, so that the timed turns do not always fall at one place in a rollout.
constexpr std::size_t turns_between_timings = 13;

/// The bounds of reals may depend on the construction's seed.
bool has_same_rows(const PolicySpaces& a, const PolicySpaces& b) {
  return a.agents == b.agents && a.spaces.is_compatible_with(b.spaces) &&
         a.spaces.has_teacher == b.spaces.has_teacher;
}

Runner make_runner(const Plan& plan, std::size_t worker, WorkerContext context) {
  const EnvOptions& env = *plan.config.env;
  const std::size_t num_envs = plan.config.env_roles().count();
  auto batch = step_on_threads(
      env.is_remote() ? ThreadPool::serial() : context.threads, num_envs, [&](std::size_t count) {
        return create_environment(env,
                                  env_request(plan.config, count, EnvPurpose::training, worker));
      });
  if (!std::ranges::equal(assign_policies(plan.config.agents, batch->agents()), plan.spaces(),
                          has_same_rows))
    throw Failure(env.id + " has other agents or spaces each time that it is made");
  std::vector<Team> teams;
  for (const PolicyPlan& policy : plan.policies)
    teams.push_back(positions_of(policy, batch->agents()));
  if (worker == 0) batch = watch_ranges(std::move(batch), env.preprocess);
  return {add_delay(std::move(batch), env.delay, num_envs, worker), env.id, num_envs,
          context.heartbeat, std::move(teams)};
}

}  // namespace

Collector::Collector(const Plan& plan, std::size_t worker, WorkerContext context,
                     Recorder& recorder, const HookFactory& make_hook)
    : plan_(plan),
      seed_(plan.seed() / "train" / worker),
      recorder_(recorder),
      clock_(context.clock),
      roles_(plan.config.env_roles()),
      runner_(make_runner(plan, worker, context)),
      limit_(plan.config, roles_.count()),
      progress_{0, plan.config.run.steps},
      episode_return_(recorder.declare("episode_return")),
      episode_length_(recorder.declare("episode_length")) {
  declare_metrics();
  for (const PolicyPlan& policy : plan.policies) {
    players_.emplace_back(
        plan, policy, positions_of(policy, runner_.agents()), runner_,
        PlayOptions{.is_training = true, .has_teacher = true, .threads = context.threads});
  }
  if (make_hook) hook_ = make_hook(runner_, seed_, context, recorder);
  start_episodes(seed_);
}

void Collector::declare_metrics() {
  const EnvOptions& env = *plan_.config.env;
  Names names = env.logged_metrics();
  if (env.reports_each_step() && !find_name(names, success_metric))
    names.emplace_back(success_metric);
  for (const std::string& name : names)
    env_metrics_.emplace_back(name,
                              recorder_.declare("episode_" + plan_.config.reported_name(name)));
  for (const VariedConstant& constant : env.variation.constants(true)) {
    if (!constant.is_drawn)
      curriculum_.emplace_back(constant.range, recorder_.declare("curriculum_" + constant.name));
  }
  for (const PolicyPlan& policy : plan_.policies) {
    if (!policy.name.empty())
      policy_returns_.push_back(recorder_.declare("episode_" + return_metric(policy.name)));
  }
}

void Collector::start_episodes(Seed seed) {
  for (std::size_t env_index = 0; env_index < runner_.num_envs(); ++env_index) {
    runner_.reset(env_index, seed / env_index);
    if (hook_) hook_->on_reset(env_index, seed / env_index);
  }
}

void Collector::set_progress(Progress progress) {
  progress_ = progress;
  runner_.environment().set_progress(progress);
}

void Collector::set_loan(EnvLoan loan) {
  is_loan_wanted_ = loan == EnvLoan::wanted;
  owes_restart_ |= loan == EnvLoan::taken;
}

std::size_t Collector::collect(const Round& round) {
  clock_.enter(Phase::predict);
  const double predict_before = clock_.times[Phase::predict];
  if (!curriculum_.empty()) set_progress(round.progress);
  for (const auto& [ramp, metric] : curriculum_) recorder_.record(metric, ramp.at(progress_));
  runner_.restart();
  if (std::exchange(owes_restart_, false)) restart_episodes(runner_.turns());
  std::ranges::fill(runner_.active(), 1);
  limit_.start_round();

  std::size_t steps = 0;
  // A round of void steps alone would not advance the run.
  for (std::size_t turns = 1;; ++turns) {
    steps += take_turn(round);
    if (steps > 0 && limit_.is_over(turns, round.peers)) break;
    if (is_loan_wanted_ && limit_.yields(turns, runner_.ended_episodes())) break;
  }
  if (round.peers != nullptr) round.peers->end_rollout();
  runner_.drop_void_steps();

  clock_.enter(Phase::other);
  const double env_fraction = timed_env_ / std::max(timed_env_ + timed_predict_, 1e-12);
  const double env_seconds = env_fraction * (clock_.times[Phase::predict] - predict_before);
  clock_.times[Phase::predict] -= env_seconds;
  clock_.times[Phase::env] += env_seconds;
  return steps;
}

std::size_t Collector::take_turn(const Round& round) {
  const bool is_timed = turns_taken_++ % turns_between_timings == 0;
  const auto now = [is_timed] { return is_timed ? Clock::now() : Clock::time_point(); };

  const Clock::time_point start = now();
  if (hook_) hook_->before_choices();
  const LivePolicy* policy = round.policies.data();
  for (Player& player : players_) {
    player.act(policy->parameters, policy->preprocessor, round.progress,
               [this](std::size_t seat) { return runner_.recorded()[seat] != 0; });
    ++policy;
  }
  if (hook_) hook_->after_choices(round.progress);

  const Clock::time_point acted = now();
  const std::size_t steps = runner_.step();
  for (const Runner::Episode& episode : runner_.ended_episodes()) {
    if (roles_.policy().contains(episode.env_index)) {
      if (!hook_ || hook_->counts(episode)) record(episode);
      if (hook_) hook_->on_episode_end(episode);
    }
    if (limit_.completes_round(episode.env_index)) runner_.active()[episode.env_index] = 0;
  }
  timed_env_ += seconds_between(acted, now());
  timed_predict_ += seconds_between(start, acted);
  return steps;
}

void Collector::record(const Runner::Episode& episode) {
  const auto seat_of = [&](std::size_t agent) { return runner_.seat(episode.env_index, agent); };
  const auto learns = [&](std::size_t agent) { return runner_.recorded()[seat_of(agent)] != 0; };
  const double total = mean_return(episode, learns);
  if (std::isnan(total)) return;
  recorder_.record(episode_return_, total);
  recorder_.record(episode_length_, episode.length);

  for (std::size_t policy = 0; policy < policy_returns_.size(); ++policy) {
    const double share = mean_return(episode, [&](std::size_t agent) {
      return learns(agent) && runner_.team_of(seat_of(agent)) == policy;
    });
    if (!std::isnan(share)) recorder_.record(policy_returns_[policy], share);
  }
  const Value reported = env_metrics_.empty() ? Value() : runner_.metrics(episode.env_index);
  for (const auto& [name, metric] : env_metrics_) {
    const Value* value = reported.find(name);
    if (value != nullptr && std::isfinite(value->number()))
      recorder_.record(metric, value->number());
  }
  const double recent = recent_return();
  recent_return_.store(std::isnan(recent) ? total : std::lerp(recent, total, 0.1),
                       std::memory_order_relaxed);
}

void Collector::persist(const Archive& archive) {
  if (!curriculum_.empty()) {
    archive.scalar("curriculum_step", progress_.step);
    set_progress(progress_);
  }
  if (archive.is_loading() ? archive.contains("interrupted_at") : is_interrupted_)
    return persist_interrupted(archive);
  if (archive.is_loading() ? archive.contains("owes_restart") : plan_.config.env->is_shared)
    archive.scalar("owes_restart", owes_restart_);
  runner_.persist(archive.within("env"));
  for (std::size_t policy = 0; policy < players_.size(); ++policy)
    players_[policy].persist(plan_.policies[policy].within(archive).within("actor"));
  if (hook_) hook_->persist(archive);
  limit_.persist(archive);
  if (!archive.is_loading() || runner_.restoration().is_exact || owes_restart_) return;
  restart_cause_ = fmt::format("{} cannot go on where it was, since {}", plan_.config.env->id,
                               runner_.restoration().detail);
  restart_episodes(runner_.turns());
}

// A Python environment still keeps what outlasts its episodes, if its process is alive.
void Collector::persist_interrupted(const Archive& archive) {
  std::int64_t turns = runner_.turns();
  archive.scalar("interrupted_at", turns);
  if (archive.is_loading()) {
    if (archive.contains("env.steps")) runner_.persist(archive.within("env"));
    restart_cause_ = "this checkpoint was written after a round failed";
    return restart_episodes(turns);
  }
  try {
    if (plan_.config.env->is_remote()) runner_.persist(archive.within("env"));
  } catch (const Failure&) {
    return;  // The round's own failure is the one to report.
  }
}

}  // namespace rltrain
