#include "train/worker.hpp"

namespace rltrain {

Worker::Worker(const Plan& plan, SyncGroup& group, std::size_t seat, std::size_t index)
    : index_(index),
      sync_(group.join({seat, heartbeat, clock})),
      preprocessor_(plan.config.env->preprocess),
      collector_(plan, index, {seat, heartbeat, clock}, recorder),
      learner_(plan.config.algorithm->make_learner({plan.architecture, plan.spaces, *sync_,
                                                    recorder, plan.seed() / "learner" / index,
                                                    plan.config.env->count})) {
  const EnvOptions& env = *plan.config.env;
  if (env.preprocess.learns())
    tally_.emplace(env.preprocess, plan.config.algorithm->gamma, env.count);
}

std::int64_t Worker::run_round() {
  sync_->refresh();
  preprocessor_.freeze(sync_->normalizers());
  const Rollout& rollout = collector_.collect(*sync_, preprocessor_);
  clock.enter(Phase::train);
  learner_->learn(rollout, preprocessor_);
  if (tally_) sync_->merge(tally_->tally(rollout, sync_->normalizers()));
  clock.enter(Phase::other);

  const auto steps = static_cast<std::int64_t>(rollout.step_count());
  steps_ += steps;
  return steps;
}

void Worker::persist(const Archive& checkpoint) {
  const Archive archive = checkpoint.within("workers").within(std::to_string(index_));
  if (archive.is_loading() && !archive.contains("steps")) {
    // Its phases must still add up to the run's time.
    PhaseTimes earlier;
    checkpoint.array("workers.0.time", earlier.seconds);
    clock.times[Phase::other] = earlier.total();
    return;
  }
  archive.scalar("steps", steps_);
  archive.scalar("updates", sync_->counters.updates);
  archive.scalar("staleness", sync_->counters.staleness);
  archive.array("time", clock.times.seconds);
  archive.array("metrics", recorder.totals());
  collector_.persist(archive);
  if (tally_) tally_->persist(archive);
  learner_->persist(archive.within("learner"));
}

WorkerReport Worker::report() const {
  return {.steps = steps_,
          .updates = sync_->counters.updates,
          .staleness = sync_->counters.staleness,
          .preempted = collector_.preemptions(),
          .time = clock.times};
}

}  // namespace rltrain
