#pragma once

#include <vector>

#include "algo/algorithm.hpp"
#include "algo/minibatch.hpp"
#include "rl/advantages.hpp"

namespace rltrain {

/// Computes GAE advantages and λ-returns for a round's samples.
class AdvantageEstimator {
 public:
  struct Settings {
    /// The head that values observations.
    std::string critic;
    /// Whether that has a value for each action, so that the best allowed one counts.
    bool values_actions = false;
    Discounting discounting;
    std::size_t sequence_length;
    bool normalizes = false;
  };

  AdvantageEstimator(Settings settings, const LearnerContext& context, const Samples& samples);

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
    Workspace(const Architecture& architecture, const std::string& head, const Samples& samples)
        : critic(architecture.make_network({head})), batch(samples) {}

    std::unique_ptr<Network> critic;
    Minibatch batch;
    std::vector<float> best_values;
  };

  /// Calls `work` for blocks of at most `block` of `count` items, on all threads.
  void for_each_block(std::size_t count, std::size_t block,
                      FunctionRef<void(Workspace&, Range)> work);
  std::span<const float> predict(Workspace& own, const NetworkInputs& inputs) const;
  void estimate_from_values();
  void predict_final_values();
  void normalize_advantages();
  void record_explained_variance();

  Settings settings_;
  Range mask_;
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
