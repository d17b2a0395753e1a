#pragma once

#include "algo/on_policy/imitation.hpp"
#include "algo/on_policy/on_policy.hpp"
#include "algo/on_policy/sequence_builder.hpp"

namespace rltrain {

/// Learns from the environments in which the teacher acted. An algorithm takes each rollout here
/// too, and chooses a `batch` for each of its updates.
class TeacherForcing {
 public:
  TeacherForcing(const OnPolicyOptions& options, const LearnerContext& context);

  /// Adds the gradient of `share` × teacher_weight × the batch's summed loss.
  void add_gradient(double share, std::span<float> gradient);

  SequenceBuilder sequences;
  Minibatch batch{sequences.samples};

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
