#pragma once

#include "algo/algorithm.hpp"

namespace rltrain {

struct EpochOptions {
  std::size_t count;
  std::size_t minibatch;

  void declare(Fields& fields);
  /// The number of sequences in a minibatch, if no sequence has more than `longest` samples.
  std::size_t sequences_per_update(std::size_t longest) const {
    return std::max<std::size_t>(minibatch / longest, 1);
  }
  std::optional<std::size_t> most_updates(const RoundSize& round) const;
};

/// Passes over a round's samples, in shuffled minibatches.
///
/// Workers may hold different numbers of samples. They agree on a number of minibatches, and each
/// splits its own samples into that many, so every sample is used once an epoch and all workers
/// make the same number of updates.
class Epochs {
 public:
  Epochs(const EpochOptions& options, const LearnerContext& context)
      : options_(options), sync_(context.sync), random_(context.seed) {}

  /// Calls `update` with each minibatch's sequence indices, until it returns false. The round has
  /// `sequences` sequences of at most `longest` samples each.
  void run(std::size_t sequences, std::size_t longest,
           FunctionRef<bool(std::span<const std::size_t>)> update);
  void persist(const Archive& archive) { archive.scalar("random", random_); }

 private:
  EpochOptions options_;
  Sync& sync_;
  Random random_;
  std::vector<std::size_t> order_;
};

}  // namespace rltrain
