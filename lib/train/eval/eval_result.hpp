#pragma once

#include "train/eval/behaviour.hpp"
#include "train/setup/config.hpp"

namespace rltrain {

inline constexpr const char* cut_metric = "cut_short";

/// Checksums that tell episodes apart.
struct EpisodeTrace {
  std::optional<std::uint32_t> start;  // The checksum of the first observation.
  std::uint32_t whole = 0;             // The checksum of all observations and rewards.
  std::uint32_t actions = 0;

  void add(const Transition& step);
  bool operator==(const EpisodeTrace&) const = default;
};

/// The unnormalised results, with one element for each episode in order.
struct EvalResult {
  /// `env` is the split's environment.
  EvalResult(std::size_t episodes, const Config& config, const EnvOptions& env);

  std::vector<double> returns;
  std::vector<double> lengths;
  std::size_t cut_episodes = 0;  // By `eval.max_steps`.
  std::vector<EpisodeTrace> traces;
  /// The metrics that the environment reported for each episode.
  std::vector<Value> reports;
  Behaviour behaviour;
  Value::Array artifacts{};
  /// The dataset's EpisodeDataset::summarize.
  std::function<Value(Value)> summarize{};

  /// The metrics that are sums over an episode's steps, as `metrics` names them.
  Names sums;

  /// A table of each of `metric_names`, then each reported metric's mean over the episodes that
  /// have it. A summed metric that any episode reports counts as 0 in the other episodes. If
  /// `eval.max_steps` truncated any episode, `cut_metric` is their share.
  Value metrics() const;
  /// The values that `metrics` averages for `name`. Empty for a metric that is no such mean.
  std::vector<double> values_of(const std::string& name) const;
  /// The 95% interval of that mean, as [low, high]. Null with fewer than two values.
  Value interval_of(const std::string& name) const;
  /// Drops all but the first `episodes`.
  void keep(std::size_t episodes);
  /// Returns a warning if `eval.max_steps` truncated any episode.
  std::optional<std::string> warning() const;
  bool has_same_starts() const;
  /// Whether there are several episodes, and no seed changed anything in them.
  bool has_same_episodes() const;
};

}  // namespace rltrain
