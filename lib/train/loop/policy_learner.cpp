#include "train/loop/policy_learner.hpp"

#include "train/setup/dataset.hpp"

namespace rltrain {
namespace {

GeneratedImitation generated_imitation(const Config& config) {
  return config.back_translation ? config.back_translation->imitation : GeneratedImitation();
}

/// The environments in a round's rollout.
EnvRoles roles_of(const Config& config, const PolicyPlan& policy) {
  return policy.roles.times(config.sync->actors_per_learner());
}

std::unique_ptr<Replay> make_replay(const Plan& plan, const PolicyPlan& policy, Goals* goals) {
  const Config& config = plan.config;
  ReplayContext context{policy.spaces, roles_of(config, policy).count(),
                        policy.architecture.graph().state_width > 0, goals};
  if (!config.is_offline()) return config.algorithm->make_replay(context);
  context.num_envs = 1;
  context.capacity = policy.data->replay_capacity(1);
  std::unique_ptr<Replay> replay = config.algorithm->make_replay(context);
  replay->is_fixed = true;
  policy.data->fill(*replay);
  return replay;
}

}  // namespace

PolicyLearner::PolicyLearner(const Plan& plan, const PolicyPlan& policy, Model& model,
                             SyncGroup& group, std::size_t worker, WorkerContext context,
                             Recorder& recorder, Goals* goals)
    : summarizer(worker == 0 ? plan.config.log.summaries : 0, policy.architecture.layout(),
                 context.clock, policy.label.empty() ? "" : policy.label + "/"),
      policy_(policy),
      sync_(group.join(context)),
      preprocessor_(plan.config.env->preprocess),
      replay_(make_replay(plan, policy, goals)),
      data_(policy.data.get()) {
  const Config& config = plan.config;
  const EnvRoles roles = roles_of(config, policy);
  recorder.set_suffix(policy.label.empty() ? "" : "_" + policy.label);
  learner_ = config.algorithm->make_learner(
      {policy.architecture, policy.spaces, *sync_, recorder, summarizer,
       policy.within(plan.seed()) / "learner" / worker, roles, replay_.get(),
       generated_imitation(config), context.threads, config.is_offline(),
       config.sync->actors_per_learner(), config.run.init_from || sync_->progress().step > 0,
       model.value_limits, worker == 0 ? &model.value_limits : nullptr, policy.action_scale});
  recorder.set_suffix("");
  if (plan.policies.size() > 1)
    info_watch_.emplace(policy.name, config.algorithm->auxiliary.info_keys(), policy.spaces);
  if (config.env->preprocess.learns())
    accumulator_.emplace(config.env->preprocess, config.algorithm->gamma, roles.count());
}

void PolicyLearner::start_round() {
  // The prefill waits until now, because a checkpoint may have restored the replay buffer.
  if (data_ != nullptr && replay_->buffer.longest_ring() == 0) data_->fill(*replay_);
  summarizer.start_round();
  sync_->refresh();
  preprocessor_.set_normalizers(sync_->normalizers());
}

void PolicyLearner::learn(const Rollout& rollout) {
  if (info_watch_) info_watch_->observe(rollout);
  learner_->learn(rollout, preprocessor_);
  if (accumulator_) sync_->merge(accumulator_->accumulate(rollout, sync_->normalizers()));
}

Sync::Advance PolicyLearner::end_round(std::int64_t steps, bool wants_sync_point) {
  const Sync::Advance advance = sync_->advance(steps, wants_sync_point);
  summarizer.end_round(advance.step, sync_->parameter_buffer());
  return advance;
}

void PolicyLearner::persist(const Archive& worker) {
  const Archive archive = policy_.within(worker);
  archive.scalar("updates", sync_->counters.updates);
  archive.scalar("staleness", sync_->counters.staleness);
  summarizer.persist(archive.within("summaries"));
  if (accumulator_) accumulator_->persist(archive);
  learner_->persist(archive.within("learner"));
  if (replay_) replay_->persist(archive.within("learner.replay"));
}

}  // namespace rltrain
