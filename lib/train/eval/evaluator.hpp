#pragma once

#include <vector>

#include "base/heartbeat.hpp"
#include "rl/transition.hpp"
#include "train/eval/rescorer.hpp"
#include "train/setup/weights.hpp"

namespace rltrain {

inline constexpr const char* cut_metric = "cut_short";

/// What to evaluate. An episode depends only on the seed, the split and its own index, and not on
/// the episodes that run beside it.
struct EvalRequest {
  std::string split;  // One of the config's, or `holdout_split`.
  /// The number of episodes. In a finite split they are taken at even intervals.
  std::size_t episodes;
  Mode mode;
  std::size_t beam_width;
  Seed seed;
  /// What to keep of each episode, in a finite split.
  std::optional<EpisodeArtifact> artifact{};
  /// For a beam search: a speaker that has a say in which episode is taken.
  std::optional<Rescorer::Options> rescoring{};
  /// The random stream of the episodes. A recording has its own, so that nothing that learns from
  /// it has seen the episodes that it is scored on.
  std::string stream = "eval";
};

/// Checksums that tell episodes apart.
struct EpisodeTrace {
  std::optional<std::uint32_t> start;  // Of the first observation.
  std::uint32_t whole = 0;             // Of all observations and rewards.
  std::uint32_t actions = 0;

  void add(const Transition& step);
  bool operator==(const EpisodeTrace&) const = default;
};

/// The unnormalised results, with one element for each episode in order.
struct EvalResult {
  /// `env` is the split's.
  EvalResult(std::size_t episodes, const Config& config, const EnvOptions& env);

  std::vector<double> returns;
  std::vector<double> lengths;
  std::vector<EpisodeTrace> traces;
  /// The metrics that the environment reported for each episode.
  std::vector<Value> reports{};
  Value::Array artifacts{};
  /// The dataset's EpisodeDataset::summarize.
  std::function<Value(Value)> summarize{};

  /// The metrics that are sums over an episode's steps, as `metrics` names them.
  Names sums;

  /// A table of each of `metric_names`, then each reported metric's mean over the episodes that
  /// have it. A sum that some episode has is 0 in the others. If `eval.max_steps` truncated any
  /// episode, `cut_metric` is their share.
  Value metrics() const;
  /// Returns a warning if `eval.max_steps` truncated any episode.
  std::optional<std::string> warning() const;
  bool has_same_starts() const;
  /// Whether there are several episodes, and no seed changed anything in them.
  bool has_same_episodes() const;

 private:
  std::size_t cut_episodes() const;

  std::size_t max_steps_;
};

/// How a caller follows a long evaluation. Any function may be empty.
struct EvalObserver {
  /// Called at every step. It may throw, to abandon the evaluation.
  std::function<void()> on_step{};
  /// Called at most once, if the episodes seem not to end.
  std::function<void(const std::string&)> warn{};
  /// Called with each step of each episode. Its action is the one that the environment got.
  std::function<void(std::size_t episode, const Transition&)> on_transition{};
};

/// Evaluates weights on one split. It keeps its environments, since some are slow to start.
class Evaluator {
 public:
  virtual ~Evaluator() = default;

  /// Null unless the split is finite.
  virtual const EpisodeDataset* dataset() const { return nullptr; }
  /// The request that a run's periodic evaluations use for `split`.
  EvalRequest default_request(std::string_view split) const;
  /// Throws KeyError if the request is for a beam search, and the environment or algorithm does not
  /// support one.
  virtual EvalResult score(const Weights& weights, const EvalRequest& request,
                           const EvalObserver& observer = {}) = 0;
  /// The request's first episode, as a GIF.
  virtual std::string record_video(const Weights& weights, EvalRequest request) = 0;

 protected:
  Evaluator(const Plan& plan, Heartbeat& heartbeat) : plan_(plan), heartbeat_(heartbeat) {}

  static Seed episode_seed(const EvalRequest& request, std::size_t episode) {
    return request.seed / request.stream / request.split / episode;
  }

  const Plan& plan_;
  Heartbeat& heartbeat_;
};

/// Its batch size is always `eval.count`, since a BLAS may round differently for another shape.
std::unique_ptr<Evaluator> make_evaluator(const Plan& plan, std::string_view split,
                                          Heartbeat& heartbeat);

}  // namespace rltrain
