#pragma once

#include "train/collect/env_runner.hpp"
#include "train/eval/evaluator.hpp"

namespace rltrain {

/// Evaluates in an environment of one agent.
class EnvEvaluator final : public Evaluator {
 public:
  /// `environment` is a batch of size `num_envs`, which `id` names in errors.
  EnvEvaluator(const Plan& plan, std::string id, std::unique_ptr<Environment> environment,
               std::size_t num_envs, Heartbeat& heartbeat);

  const EpisodeDataset* dataset() const override { return runner_.environment().dataset(); }
  EvalResult score(const Weights& weights, const EvalRequest& request,
                   const EvalObserver& observer) override;
  std::string record_video(const Weights& weights, EvalRequest request) override;

 private:
  BeamSearch make_search(const EvalRequest& request);
  /// Passes on the step that each active environment has just taken.
  void report_transitions(const EvalObserver& observer,
                          std::span<const std::size_t> episodes) const;

  EnvRunner runner_;
};

}  // namespace rltrain
