#pragma once

#include <vector>

#include "base/heartbeat.hpp"
#include "env/step_buffers.hpp"
#include "env/step_validator.hpp"
#include "rl/policy.hpp"
#include "train/setup/weights.hpp"

namespace rltrain {

/// Looks for an episode's most likely actions, by their summed log-probability, in copies of the
/// environment. Rewards play no part. With a width of 1 it finds the greedy ones.
class BeamSearch {
 public:
  /// `environment` has `width` environments.
  BeamSearch(const Plan& plan, std::unique_ptr<Environment> environment, std::size_t width,
             Heartbeat& heartbeat);

  /// The choices, from 0, for the episode that a reset with this seed and item starts.
  std::vector<std::size_t> search(const ParameterView& parameters, const Preprocessor& preprocessor,
                                  Seed seed, std::optional<std::size_t> item);

 private:
  /// The start of an episode. It has no state once the episode has ended.
  struct Hypothesis {
    double log_probability = 0;
    std::size_t last = 0;  // In `tree_`.
    bool has_ended = false;
    std::string state{};
    Floats observation{}, memory{};
  };
  /// One choice after a hypothesis, or an ended one as it is.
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
  MatrixBuffer memories_, inputs_;
  std::vector<Hypothesis> beam_;
  std::vector<Branch> tree_;  // The first is the root.
};

}  // namespace rltrain
