#pragma once

#include <map>
#include <set>

#include "env/probe/env_check.hpp"
#include "env/value_ranges.hpp"

namespace rltrain {

/// Gathers statistics on observations, rewards and episodes, for the findings of a check.
class StepStats {
 public:
  /// A stream is the steps of one environment, or of one agent in it.
  StepStats(Spaces spaces, const PreprocessOptions& preprocess, std::size_t streams);

  /// `step` is only for messages.
  void add_observation(std::span<const float> row, std::size_t step);
  void add_step(std::size_t stream, double reward, DoneType done);
  void add_episode(double total_reward, const Value& metrics);

  std::size_t steps() const { return steps_; }
  /// The means of the episodes' returns and metrics.
  Value means() const;

  Finding bounds() const;
  Finding ranges() const;
  Finding endings() const;
  /// `means` is the result of `means()`, after any EpisodeDataset::summarize.
  Finding rewards(const Value& means) const;

 private:
  Spaces spaces_;
  RowLayout layout_;
  ValueRanges ranges_;
  std::vector<std::size_t> lengths_;
  std::size_t steps_ = 0, terminated_ = 0, truncated_ = 0;
  std::set<std::size_t> episode_lengths_;
  std::map<std::string, std::vector<double>> metrics_;
  double min_reward_ = INFINITY, max_reward_ = -INFINITY;
  std::string out_of_bounds_;
};

/// "return 21.5, success 0.1"
std::string describe_means(const Value& means);

}  // namespace rltrain
