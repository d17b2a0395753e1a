#include "train/collect/queue_source.hpp"

#include <algorithm>
#include <utility>

#include "simd/denormals.hpp"
#include "train/setup/lag.hpp"

namespace rltrain {

QueueSource::QueueSource(const Plan& plan, const Models& models, WorkerContext learner,
                         Recorder& recorder, const CollectorFactory& make_collector)
    : plan_(plan),
      models_(models),
      learner_(learner),
      recorder_(recorder),
      actors_(make_actors(plan.config.sync->workers, make_collector)),
      stats_(actors_.size()),
      queue_(actors_.size(), rounds_ahead(plan) + 1, blank_round()) {
  recorder = actors_.front().recorder;
  lag_ = recorder.declare("lag");
  for (std::size_t i = 0; i < models.size(); ++i) {
    const Rollout& rollout = actors_.front().collector->rollout(i);
    joined_.emplace_back(rollout, rollout.num_envs() * actors_.size());
  }
  const Config& config = plan.config;
  if (config.algorithm->relabels_goals())
    goal_environment_ =
        create_environment(*config.env, env_request(config, 1, EnvPurpose::inspection, 0));
}

std::deque<QueueSource::ActorState> QueueSource::make_actors(std::size_t count,
                                                             const CollectorFactory& make) {
  std::deque<ActorState> actors(count);
  for (std::size_t index = 0; index < count; ++index) {
    ActorState& actor = actors[index];
    actor.collector = make(index, {index, actor.heartbeat, actor.clock}, actor.recorder);
  }
  return actors;
}

QueueSource::QueuedRound QueueSource::blank_round() const {
  QueuedRound blank;
  Delivery delivery{.rollouts = {}, .metrics = actors_.front().recorder, .stats = {}};
  for (const Model& model : models_)
    blank.policies.push_back({model.parameters, Preprocessor(plan_.config.env->preprocess)});
  for (std::size_t i = 0; i < models_.size(); ++i)
    delivery.rollouts.push_back(actors_.front().collector->rollout(i));
  blank.deliveries.assign(actors_.size(), delivery);
  return blank;
}

void QueueSource::act(std::size_t actor) {
  const simd::FlushDenormals flush;
  ActorState& state = actors_[actor];
  std::vector<LivePolicy> live;
  std::uint64_t version = 0;
  queue_.serve(actor, state.heartbeat, [&](QueuedRound& queued) {
    state.clock = {};
    state.recorder.clear();
    ++version;
    live.clear();
    for (const PolicyCopy& policy : queued.policies)
      live.push_back({policy.parameters.view(version), policy.preprocessor});
    const std::size_t steps = state.collector->collect({live, queued.progress});

    Delivery& delivery = queued.deliveries[actor];
    for (std::size_t i = 0; i < live.size(); ++i)
      delivery.rollouts[i] = state.collector->rollout(i);
    std::ranges::copy(state.recorder.totals(), delivery.metrics.totals().begin());
    state.clock.enter(Phase::other);
    delivery.stats = {static_cast<std::int64_t>(steps), state.clock.times};
  });
}

// The learner orders new rounds as its own round starts, and not as the previous one ends. So no
// order is open across a sync point, and a checkpoint needs no copy of a policy.
std::size_t QueueSource::collect(const Round& round) {
  while (!queue_.is_full())
    queue_.order([&](QueuedRound& queued) { copy_policies(round, queued); });
  const QueuedRound& oldest = take_round();
  record_lag(oldest);
  join_rollouts(oldest);
  std::int64_t steps = 0;
  for (std::size_t actor = 0; actor < actors_.size(); ++actor) {
    const Delivery& delivery = oldest.deliveries[actor];
    recorder_.add(delivery.metrics);
    stats_[actor].steps += delivery.stats.steps;
    stats_[actor].time.add(delivery.stats.time);
    steps += delivery.stats.steps;
  }
  return static_cast<std::size_t>(steps);
}

void QueueSource::settle() {
  const ScopedPhase waiting(learner_.clock, Phase::sync);
  has_lost_actor_ |= !queue_.wait_for_all(learner_.heartbeat);
  if (has_lost_actor_) return;
  // The queued rounds' time has been spent, though their steps do not count yet.
  for (std::size_t i = 0; i < queue_.size(); ++i) {
    for (std::size_t actor = 0; actor < actors_.size(); ++actor)
      stats_[actor].time.add(std::exchange(queue_[i].deliveries[actor].stats.time, {}));
  }
}

void QueueSource::close() {
  queue_.close();
  if (has_lost_actor_) throw queue_.failure();
}

const QueueSource::QueuedRound& QueueSource::take_round() {
  const ScopedPhase waiting(learner_.clock, Phase::sync);
  return queue_.take(learner_.heartbeat);
}

void QueueSource::copy_policies(const Round& round, QueuedRound& queued) const {
  queued.progress = round.progress;
  for (std::size_t i = 0; i < models_.size(); ++i) {
    PolicyCopy& copy = queued.policies[i];
    copy.parameters.copy(models_[i].parameters, copy.parameters.all());
    copy.preprocessor = round.policies[i].preprocessor;
    copy.updates = models_[i].optimizer.updates(0);
  }
}

void QueueSource::record_lag(const QueuedRound& queued) {
  std::int64_t lag = 0;
  for (std::size_t i = 0; i < models_.size(); ++i)
    lag = std::max(lag, models_[i].optimizer.updates(0) - queued.policies[i].updates);
  check(lag <= plan_.config.sync->max_lag.value_or(lag), "a lag within sync.max_lag");
  recorder_.record(lag_, static_cast<double>(lag));
}

void QueueSource::join_rollouts(const QueuedRound& queued) {
  if (actors_.size() == 1) {
    rollouts_ = &queued.deliveries.front().rollouts;
    return;
  }
  for (std::size_t i = 0; i < joined_.size(); ++i) {
    const EnvRoles roles = plan_.policies[i].roles;
    joined_[i].restart();
    std::size_t column = 0;
    for (const Range envs : {roles.policy(), roles.teacher()}) {
      for (const Delivery& delivery : queued.deliveries) {
        for (std::size_t env_index = envs.offset; env_index < envs.end(); ++env_index)
          joined_[i].add_all(column++, delivery.rollouts[i], env_index);
      }
    }
  }
}

std::string QueueSource::restart_cause() const {
  std::string cause =
      has_restarted_actors_ ? "this checkpoint was written after an actor failed" : "";
  for (const ActorState& actor : actors_) {
    if (cause.empty()) cause = actor.collector->restart_cause();
  }
  return cause;
}

void QueueSource::persist(const Archive& archive) {
  has_restarted_actors_ = archive.is_loading() && !archive.contains("queue.size");
  const bool has_states = !has_lost_actor_ && !has_restarted_actors_;
  for (std::size_t actor = 0; actor < actors_.size(); ++actor) {
    const Archive actor_archive = archive.within("actors").within(std::to_string(actor));
    actor_archive.scalar("steps", stats_[actor].steps);
    actor_archive.array("time", stats_[actor].time.seconds);
    if (has_states) actors_[actor].collector->persist(actor_archive);
    if (has_restarted_actors_) actors_[actor].collector->restart_episodes(stats_[actor].steps);
  }
  if (!has_states) return;

  std::size_t size = queue_.size();
  archive.scalar("queue.size", size);
  if (archive.is_loading()) queue_.restore(size);
  for (std::size_t i = 0; i < size; ++i)
    persist(archive.within("queue").within(std::to_string(i)), queue_[i]);
}

void QueueSource::persist(const Archive& archive, QueuedRound& queued) const {
  for (std::size_t i = 0; i < models_.size(); ++i)
    plan_.policies[i].within(archive).scalar("updates", queued.policies[i].updates);
  for (std::size_t actor = 0; actor < actors_.size(); ++actor) {
    const Archive actor_archive = archive.within("actors").within(std::to_string(actor));
    Delivery& delivery = queued.deliveries[actor];
    actor_archive.scalar("steps", delivery.stats.steps);
    delivery.metrics.persist(actor_archive);
    for (std::size_t i = 0; i < models_.size(); ++i)
      delivery.rollouts[i].persist(plan_.policies[i].within(actor_archive).within("rollout"));
  }
}

}  // namespace rltrain
