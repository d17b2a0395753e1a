#pragma once

#include "algo/algorithm.hpp"

namespace rltrain {

/// One thread's part of a batch: some samples, or some sequences if the network is recurrent.
struct Chunk {
  std::size_t index;  // Within the batch.
  std::size_t thread;
  Range items;
  /// Receives the gradient of the mean loss over `items`.
  FlatBuffer& gradient;
  /// Accepts any of the worker's metrics. A thread must not use the worker's recorder directly.
  Recorder& recorder;
};

/// Computes a batch's gradient on all of a worker's threads, chunk by chunk so that activations
/// stay in the cache. The result is bit-identical for any number of threads, because the chunk
/// boundaries and the order of averaging do not depend on that number.
class ChunkedGradient {
 public:
  explicit ChunkedGradient(const LearnerContext& context);

  /// `work` writes a chunk's mean gradient, at least within `parameters`, and returns the chunk's
  /// number of samples. Returns the batch's number of samples.
  std::size_t compute(std::size_t items, Range parameters,
                      FunctionRef<std::size_t(const Chunk&)> work);

  /// The mean gradient over the batch's samples.
  FlatBuffer& gradient() { return gradient_; }
  /// The metrics that the chunks recorded. `compute` also adds them to the worker's recorder.
  const Recorder& metrics() const { return metrics_; }

 private:
  struct Result {
    FlatBuffer gradient;
    Recorder recorder;
    std::size_t samples = 0;
    float share = 0;  // Weight in the running mean: samples / all samples so far.
  };

  const Architecture& architecture_;
  ThreadPool& threads_;
  Recorder& recorder_;
  FlatBuffer gradient_;
  Recorder metrics_;
  PerThread<Result> results_{threads_};
};

}  // namespace rltrain
