#pragma once

#include <vector>

#include "base/heartbeat.hpp"
#include "env/step_buffers.hpp"
#include "env/step_validator.hpp"
#include "rl/policy.hpp"
#include "train/setup/weights.hpp"

namespace rltrain {

/// Searches copies of the environment for the action sequence with the highest total
/// log-probability. Rewards play no part. A width of 1 finds the greedy actions.
class BeamSearch {
 public:
  /// A whole episode.
  struct Candidate {
    std::vector<std::size_t> actions;  // Counted from 0.
    double log_probability;
    std::string encoding;  // See EpisodeArtifact. Empty unless the search is Until::all_end.
  };
  /// Whether a search stops once the most likely episode is known, or when the whole beam has
  /// ended.
  enum class Until { leader_ends, all_end };

  /// `environment` must be a batch of size `width`.
  BeamSearch(const Plan& plan, std::unique_ptr<Environment> environment, std::size_t width,
             Heartbeat& heartbeat);

  /// Searches the episode that this seed and any dataset `item` start. Returns the beam's finished
  /// episodes, the most likely first.
  std::vector<Candidate> search(
      const ParameterView& parameters, const Preprocessor& preprocessor, Seed seed,
      const Value& item, Until until = Until::leader_ends,
      const std::function<void()>& on_step = [] {});

 private:
  /// A prefix of an episode. It has a saved `state` until it ends, and then any `encoding`.
  struct Hypothesis {
    double log_probability = 0;
    std::size_t last = 0;  // The index in `tree_` of its latest action.
    bool has_ended = false;
    std::string state{}, encoding{};
    Floats observation{}, hidden_state{};
  };
  /// A hypothesis followed by one more action, or a finished hypothesis unchanged.
  struct Extension {
    double log_probability;
    float logit;
    std::size_t parent, choice;
  };
  struct Branch {
    std::size_t parent, choice;
  };

  std::vector<Extension> best_extensions(const ParameterView& parameters,
                                         const Preprocessor& preprocessor);
  void extend(std::span<const Extension> extensions, Until until);

  std::unique_ptr<Environment> environment_;
  std::size_t width_;
  Heartbeat& heartbeat_;
  StepValidator validator_;
  Range mask_;
  std::unique_ptr<Network> network_;
  Policy policy_;
  StepBuffers step_;
  MatrixBuffer hidden_states_, inputs_;
  std::vector<Hypothesis> beam_;
  std::vector<Branch> tree_;  // The first is the root.
};

}  // namespace rltrain
