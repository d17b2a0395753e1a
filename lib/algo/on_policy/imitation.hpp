#pragma once

#include <vector>

#include "rl/policy.hpp"

namespace rltrain {

/// The loss -log π(the teacher's action), for the rows that a policy has been assigned.
class Imitation {
 public:
  explicit Imitation(const Spaces& spaces)
      : spaces_(spaces), teacher_(spaces.row_layout().teacher) {}

  /// Adds the gradient of `weight` × the sum over rows, and returns the mean.
  double add_gradient(const Policy& policy, ConstMatrix observations, double weight,
                      Matrix output_gradient, std::span<float> log_std_gradient);

 private:
  const Spaces& spaces_;
  Range teacher_;
  MatrixBuffer labels_, of_outputs_;
  std::vector<float> grads_, of_log_std_;
};

}  // namespace rltrain
