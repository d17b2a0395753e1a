#include "train/loop/worker.hpp"

#include <charconv>

#include "train/setup/dataset.hpp"

namespace rltrain {
namespace {

constexpr std::string_view first_workers_time = "workers.0.time";

GeneratedImitation generated_imitation(const Config& config) {
  return config.back_translation ? config.back_translation->imitation : GeneratedImitation();
}

std::unique_ptr<Replay> make_replay(const Plan& plan, Goals* goals) {
  const Config& config = plan.config;
  ReplayContext context{plan.spaces, config.env_roles().count(),
                        plan.architecture.graph().state_width > 0, goals};
  if (!config.is_offline()) return config.algorithm->make_replay(context);
  context.num_envs = 1;
  context.capacity = plan.data->replay_capacity(1);
  std::unique_ptr<Replay> replay = config.algorithm->make_replay(context);
  replay->is_fixed = true;
  plan.data->fill(*replay);
  return replay;
}

}  // namespace

Worker::Worker(const Plan& plan, SyncGroup& group, std::size_t local_index, std::size_t index,
               const SourceFactory& make_source)
    : summarizer(index == 0 ? plan.config.log.summaries : 0, plan.architecture.layout(), clock),
      index_(index),
      threads_(plan.config.run.thread_count()),
      sync_(group.join({local_index, heartbeat, clock, threads_})),
      preprocessor_(plan.config.env->preprocess),
      source_(make_source({local_index, heartbeat, clock, threads_}, recorder)),
      replay_(make_replay(plan, source_->goals())),
      learner_(plan.config.algorithm->make_learner(
          {plan.architecture, plan.spaces, *sync_, recorder, summarizer,
           plan.seed() / "learner" / index, plan.config.env_roles(), replay_.get(),
           generated_imitation(plan.config), threads_, plan.config.is_offline()})),
      data_(plan.data.get()) {
  const EnvOptions& env = *plan.config.env;
  if (env.preprocess.learns())
    accumulator_.emplace(env.preprocess, plan.config.algorithm->gamma,
                         plan.config.env_roles().count());
}

Sync::Advance Worker::run_round(Requests& requests) {
  // Only now is it known that no checkpoint has filled the replay.
  if (data_ != nullptr && replay_->buffer.longest_ring() == 0) data_->fill(*replay_);
  summarizer.start_round();
  sync_->refresh();
  preprocessor_.set_normalizers(sync_->normalizers());
  const Rollout& rollout = source_->next(*sync_, preprocessor_);
  clock.enter(Phase::train);
  learner_->learn(rollout, preprocessor_);
  if (accumulator_) sync_->merge(accumulator_->accumulate(rollout, sync_->normalizers()));
  clock.enter(Phase::other);

  const auto steps = static_cast<std::int64_t>(source_->steps_in(rollout));
  steps_ += steps;
  if (summarizer.is_full()) requests.summaries = true;
  const Sync::Advance advance = sync_->advance(steps, requests.any());
  summarizer.end_round(advance.step, sync_->parameters().values);
  return advance;
}

void Worker::persist(const Archive& checkpoint) {
  const Archive archive = checkpoint.within("workers").within(std::to_string(index_));
  if (archive.is_loading() && !archive.contains("steps")) {
    // A new worker's phases must still add up to the run's time.
    PhaseTimes earlier;
    checkpoint.array(first_workers_time, earlier.seconds);
    clock.times[Phase::other] = earlier.total();
    return;
  }
  archive.scalar("steps", steps_);
  archive.scalar("updates", sync_->counters.updates);
  archive.scalar("staleness", sync_->counters.staleness);
  archive.array("time", clock.times.seconds);
  recorder.persist(archive);
  summarizer.persist(archive.within("summaries"));
  source_->persist(archive);
  if (accumulator_) accumulator_->persist(archive);
  learner_->persist(archive.within("learner"));
  if (replay_) replay_->persist(archive.within("learner.replay"));
}

WorkerStats Worker::stats() const {
  return {.steps = steps_,
          .updates = sync_->counters.updates,
          .staleness = sync_->counters.staleness,
          .preempted = source_->preemptions(),
          .summaries = summarizer.count(),
          .time = clock.times};
}

bool is_state_of(std::string_view tensor, Range workers) {
  constexpr std::string_view prefix = "workers.";
  if (!tensor.starts_with(prefix) || tensor == first_workers_time) return false;
  std::size_t index = 0;
  std::from_chars(tensor.data() + prefix.size(), tensor.data() + tensor.size(), index);
  return workers.contains(index);
}

}  // namespace rltrain
