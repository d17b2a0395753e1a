#pragma once

#include "algo/algorithm.hpp"

namespace rltrain {

/// Some of a batch's samples, or with recurrent state its sequences, for one thread to learn from.
struct Chunk {
  std::size_t index;  // Within the batch.
  std::size_t thread;
  Range items;
  /// Where the gradient of the mean loss over these items goes.
  FlatBuffer& gradient;
  /// Takes any of the worker's metrics. A thread must not use the worker's own recorder.
  Recorder& recorder;
};

/// Computes a batch's gradient chunk by chunk, so that activations stay in the cache, on all of a
/// worker's threads. Neither the cut nor the order in which chunks are averaged depends on the
/// number of threads, so the bits do not either.
class ChunkedGradient {
 public:
  explicit ChunkedGradient(const LearnerContext& context);

  /// `work` writes a chunk's gradient, at least within `parameters`, and returns the number of
  /// samples that it is the mean over. Returns their total.
  std::size_t compute(std::size_t items, Range parameters,
                      FunctionRef<std::size_t(const Chunk&)> work);

  /// The mean over the batch's samples.
  FlatBuffer& gradient() { return gradient_; }
  /// What the batch's chunks recorded. It has been added to the worker's recorder too.
  const Recorder& metrics() const { return metrics_; }

 private:
  struct Result {
    FlatBuffer gradient;
    Recorder recorder;
    std::size_t samples = 0;
    float share = 0;  // Of all samples up to and including these.
  };

  const Architecture& architecture_;
  ThreadPool& threads_;
  Recorder& recorder_;
  FlatBuffer gradient_;
  Recorder metrics_;
  PerThread<Result> results_{threads_};
};

}  // namespace rltrain
