#pragma once

#include <vector>

#include "algo/minibatch.hpp"
#include "algo/on_policy/options.hpp"

namespace rltrain {

/// Computes GAE advantages and returns for a round's samples.
class AdvantageEstimator {
 public:
  AdvantageEstimator(const OnPolicyOptions& options, const LearnerContext& context,
                     const Samples& samples);

  /// Runs the critic on every sample, and fills the three vectors below.
  void estimate();
  /// The same, given the critic's values for a minibatch of all samples.
  void estimate(const Minibatch& batch, std::span<const float> batch_values);

  /// One element for each sample.
  std::vector<float> values;
  std::vector<float> advantages;
  std::vector<float> returns;

 private:
  struct Workspace {
    Workspace(const Architecture& architecture, const Samples& samples)
        : critic(architecture.make_network({"value"})), batch(samples) {}

    std::unique_ptr<Network> critic;
    Minibatch batch;
  };

  /// Calls `work` for blocks of at most `block` of `count` items, on all threads.
  void for_each_block(std::size_t count, std::size_t block,
                      FunctionRef<void(Workspace&, Range)> work);
  void estimate_from_values();
  void predict_final_values();
  void normalize_advantages();
  void record_explained_variance();

  const OnPolicyOptions& options_;
  const Samples& samples_;
  Sync& sync_;
  Recorder& recorder_;
  Summarizer& summarizer_;
  Recorder::Metric explained_variance_;
  std::size_t block_;  // The rows that the critic takes at once.
  ThreadPool& threads_;
  PerThread<Workspace> workspaces_;
  std::vector<float> final_values_;
  std::vector<std::uint8_t> no_starts_;
};

}  // namespace rltrain
