#pragma once

#include "rl/normalizer_accumulator.hpp"
#include "train/collect/experience_source.hpp"
#include "train/loop/info_watch.hpp"
#include "train/setup/plan.hpp"

namespace rltrain {

/// What one worker needs to train one policy: its Sync, its replay buffer and its learner.
class PolicyLearner {
 public:
  /// `worker` counts over all ranks. `goals` comes from the worker's experience source.
  PolicyLearner(const Plan& plan, const PolicyPlan& policy, Model& model, SyncGroup& group,
                std::size_t worker, WorkerContext context, Recorder& recorder, Goals* goals);

  LivePolicy live() const { return {sync_->parameters(), preprocessor_}; }
  Sync& sync() const { return *sync_; }

  /// Takes the latest parameters and normalisers.
  void start_round();
  void learn(const Rollout& rollout);
  Sync::Advance end_round(std::int64_t steps, bool wants_sync_point);

  /// `worker` is the worker's part of a checkpoint.
  void persist(const Archive& worker);

  Summarizer summarizer;

 private:
  const PolicyPlan& policy_;
  std::unique_ptr<Sync> sync_;
  Preprocessor preprocessor_;
  std::optional<NormalizerAccumulator> accumulator_;  // Unset if no normaliser is learning.
  std::unique_ptr<Replay> replay_;                    // Null for an on-policy algorithm.
  std::optional<InfoWatch> info_watch_;               // Unset if it is the only policy.
  std::unique_ptr<Learner> learner_;
  const Dataset* data_;  // Null without [data].
};

}  // namespace rltrain
