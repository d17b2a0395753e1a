#pragma once

#include "algo/imitation.hpp"
#include "algo/on_policy.hpp"
#include "algo/recollection.hpp"

namespace rltrain {

/// Learns from the slots in which the teacher acted. A rule takes each rollout here too, and
/// chooses a `batch` for each of its updates.
class TeacherForcing {
 public:
  TeacherForcing(const OnPolicyOptions& options, const LearnerContext& context);

  /// Adds the gradient of `share` × teacher_weight × the batch's summed loss.
  void add_gradient(double share, std::span<float> gradient);

  Recollection recollection;
  Minibatch batch{recollection.samples};

 private:
  const OnPolicyOptions& options_;
  Sync& sync_;
  Recorder& recorder_;
  Recorder::Metric loss_;
  std::unique_ptr<Network> network_;
  Policy policy_;
  Imitation imitation_;
  Range log_std_;
  MatrixBuffer output_gradient_;
  Floats gradient_;
};

}  // namespace rltrain
