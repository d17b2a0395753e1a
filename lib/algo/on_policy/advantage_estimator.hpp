#pragma once

#include <vector>

#include "algo/sequence_builder.hpp"
#include "rl/advantages.hpp"
#include "rl/policy.hpp"

namespace rltrain {

/// Computes GAE advantages and λ-returns, or V-trace's, for a round's samples.
class AdvantageEstimator {
 public:
  struct Settings {
    /// The head that values observations.
    std::string critic;
    /// Whether the critic outputs Q-values. V is then the maximum over the allowed actions.
    bool values_actions = false;
    Discounting discounting;
    bool normalizes = false;
    /// Whether V-trace corrects for the difference between `policy` and the behaviour policy.
    bool vtrace = false;
  };

  AdvantageEstimator(Settings settings, const LearnerContext& context, SequenceBuilder& sequences);

  /// Runs the critic on every sample, through `SequenceBuilder::run`, and fills the vectors below.
  void estimate();
  /// Like `estimate()`, but reuses the network's outputs for a minibatch of all samples.
  void estimate(const Minibatch& batch, std::span<const float> batch_values,
                std::span<const float> batch_log_probabilities);

  /// One element for each sample.
  std::vector<float> values;
  std::vector<float> advantages;
  std::vector<float> returns;
  /// The actions' log-probabilities under the current policy. Only with V-trace.
  std::vector<float> log_probabilities;

 private:
  struct Workspace {
    Workspace(const LearnerContext& context, const Settings& settings);

    std::unique_ptr<Network> network;
    std::span<const ConstMatrix> outputs;
    std::optional<Policy> policy;  // Only with V-trace.
    std::vector<float> best_values, log_probabilities;
  };

  std::span<const float> predict(Workspace& workspace, const NetworkInputs& inputs) const;
  void write_log_probabilities(Workspace& workspace, const Minibatch& batch);
  void estimate_from_values();
  void predict_final_values();
  void normalize_advantages();
  void compute_log_ratios();
  void record_explained_variance();

  Settings settings_;
  Range mask_, log_std_;
  SequenceBuilder& sequences_;
  const Samples& samples_;
  Sync& sync_;
  Recorder& recorder_;
  Summarizer& summarizer_;
  Recorder::Metric explained_variance_, vtrace_weight_{};
  ThreadPool& threads_;
  PerThread<Workspace> workspaces_;
  std::vector<float> final_values_, log_ratios_;
  std::vector<std::uint8_t> no_starts_;
};

}  // namespace rltrain
