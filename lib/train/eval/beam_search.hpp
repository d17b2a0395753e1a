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
  /// `environment` must be a batch of size `width`.
  BeamSearch(const Plan& plan, std::unique_ptr<Environment> environment, std::size_t width,
             Heartbeat& heartbeat);

  /// Returns the actions, counted from 0, for the episode that this seed and dataset item start.
  std::vector<std::size_t> search(
      const ParameterView& parameters, const Preprocessor& preprocessor, Seed seed,
      std::optional<std::size_t> item, const std::function<void()>& on_step = [] {});

 private:
  /// A prefix of an episode. `state` is the saved environment, and is unused once the episode ends.
  struct Hypothesis {
    double log_probability = 0;
    std::size_t last = 0;  // The index in `tree_` of its latest action.
    bool has_ended = false;
    std::string state{};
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
  void extend(std::span<const Extension> extensions);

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
