#pragma once

#include "env/runner.hpp"
#include "train/eval/beam_search.hpp"
#include "train/eval/eval_result.hpp"
#include "train/eval/minimax.hpp"

namespace rltrain {

/// What to evaluate. An episode depends only on the seed, the split and its own index, and not on
/// the episodes that run beside it.
struct EvalRequest {
  std::string split;  // One of the config's splits, or `holdout_split`.
  /// The number of episodes. In a finite split they are taken at even intervals.
  std::size_t episodes;
  Mode mode;
  std::size_t beam_width;
  Seed seed;
  /// What to keep of each episode, in a finite split.
  std::optional<EpisodeArtifact> artifact{};
  /// For a beam search: picks the episode to play from the whole beam. Unset: the most likely.
  std::function<std::size_t(std::span<const BeamSearch::Candidate>)> pick{};
  /// The name of the episodes' random stream. A recording uses a separate stream, so that a policy
  /// trained on the recording has not seen the evaluation episodes.
  std::string stream = "eval";
};

/// How a caller follows a long evaluation. Any function may be empty.
struct EvalObserver {
  /// Called at every turn. It may throw, to abandon the evaluation.
  std::function<void()> on_step{};
  /// Called at most once, if the episodes seem not to end.
  std::function<void(const std::string&)> warn{};
  /// Called with each step that an evaluated policy takes, with its action in the environment's
  /// form, and observations as in Spaces::for_acting. `trajectory` numbers the agents' episodes:
  /// episode × agent count + agent.
  std::function<void(std::size_t policy, std::size_t trajectory, const Transition&)>
      on_transition{};
};

/// Evaluates weights on one split. It keeps its environments, since some are slow to start.
///
/// The policies take all seats. If the plan has an opponent, they take the first seat in even
/// episodes and the second in odd ones.
class Evaluator {
 public:
  /// Its batch size is always `eval.count`, since a BLAS may round differently for another shape.
  Evaluator(const Plan& plan, std::string_view split, Heartbeat& heartbeat)
      : Evaluator(plan, plan.config.env_of(split), env_request(plan.config, plan.config.eval.count),
                  heartbeat) {}

  /// Null unless the split is finite.
  const EpisodeDataset* dataset() const { return runner_.environment().dataset(); }
  const Agents& agents() const { return runner_.agents(); }
  /// The request that a run's periodic evaluations use for `split`.
  EvalRequest default_request(std::string_view split) const;

  /// Throws KeyError if the request is for a beam search, and the environment or algorithm does not
  /// support one.
  EvalResult score(const Weights& weights, const EvalRequest& request,
                   const EvalObserver& observer = {});
  /// The same for uniformly random actions, on as many of the request's first episodes as fit in
  /// `turns`, summed over all copies. None if not even the first does.
  std::optional<EvalResult> score_random_play(const EvalRequest& request, std::size_t turns,
                                              const EvalObserver& observer);
  /// Makes the copy that draws videos, unless it exists. Throws if the environment cannot draw.
  void start_camera(const std::string& format = "gif");
  /// The request's first episode, in the camera's format.
  std::string record_video(const Weights& weights, EvalRequest request,
                           const EvalObserver& observer = {});

 private:
  class Match;

  Evaluator(const Plan& plan, const EnvOptions& env, const EnvRequest& request,
            Heartbeat& heartbeat);

  const Plan& plan_;
  const EnvOptions& env_;
  Heartbeat& heartbeat_;
  Runner runner_;
  std::vector<Team> teams_;  // By policy.
  std::optional<MinimaxPlayer> minimax_;
  std::unique_ptr<Evaluator> camera_;
};

}  // namespace rltrain
