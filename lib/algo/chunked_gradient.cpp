#include "algo/chunked_gradient.hpp"

#include <algorithm>

namespace rltrain {

ChunkedGradient::ChunkedGradient(const LearnerContext& context)
    : architecture_(context.architecture),
      threads_(context.threads),
      recorder_(context.recorder),
      gradient_(architecture_.make_gradient()) {}

// Each wave gives every thread one chunk. The first chunk writes straight into `gradient_`, which
// is from then on the running mean.
std::size_t ChunkedGradient::compute(std::size_t items, Range parameters,
                                     FunctionRef<std::size_t(const Chunk&)> work) {
  const std::size_t chunks = architecture_.chunks_in(items);
  std::size_t samples = 0;
  metrics_.start_like(recorder_);
  for (std::size_t first = 0; first < chunks; first += threads_.size()) {
    const std::size_t wave = std::min(threads_.size(), chunks - first);
    threads_.run(wave, [&](std::size_t thread) {
      const std::size_t index = first + thread;
      Result& result = results_[thread];
      if (index > 0 && result.gradient.empty()) result.gradient = architecture_.make_gradient();
      result.recorder.start_like(recorder_);
      result.samples = work({index, thread, Range{0, items}.part(index, chunks),
                             index > 0 ? result.gradient : gradient_, result.recorder});
    });

    for (std::size_t thread = 0; thread < wave; ++thread) {
      Result& result = results_[thread];
      metrics_.add(result.recorder);
      samples += result.samples;
      result.share = static_cast<float>(result.samples) /
                     static_cast<float>(std::max<std::size_t>(samples, 1));
    }
    if (first + wave == 1) continue;
    threads_.for_each_shard(parameters, [&](Range shard) {
      for (std::size_t thread = first == 0 ? 1 : 0; thread < wave; ++thread) {
        const Result& result = results_[thread];
        // mean += share × (chunk - mean)
        gradient_.polyak_update(result.share, result.gradient, shard);
      }
    });
  }
  recorder_.add(metrics_);
  return samples;
}

}  // namespace rltrain
