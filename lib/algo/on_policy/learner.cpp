#include "algo/on_policy/learner.hpp"

#include <algorithm>

namespace rltrain {

OnPolicyLearner::OnPolicyLearner(const OnPolicyOptions& options, const LearnerContext& context)
    : policy_set_(context, context.roles.policy(), options.sequence),
      loss_(options, context),
      estimator_(options, context, policy_set_.samples()) {
  for (const auto& extra : loss_.extra_losses()) {
    if (SampleSet* set = extra->samples()) sets_.push_back(set);
  }
}

void OnPolicyLearner::learn(const Rollout& rollout, const Preprocessor& preprocessor) {
  for (SampleSet* set : sets_) set->builder.build(rollout, preprocessor);
  update_from_samples();
}

void OnPolicyLearner::persist(const Archive& archive) {
  policy_set_.builder.persist(archive);
  for (const auto& extra : loss_.extra_losses()) extra->persist(archive);
}

std::size_t OnPolicyLearner::sequence_count() const {
  std::size_t count = 0;
  for (const SampleSet* set : sets_) count += set->samples().sequence_count();
  return count;
}

std::size_t OnPolicyLearner::longest_sequence() const {
  std::size_t longest = 1;
  for (const SampleSet* set : sets_) longest = std::max(longest, set->samples().longest_sequence());
  return longest;
}

void OnPolicyLearner::select(std::span<const std::size_t> sequences) {
  if (sets_.size() == 1) return policy_set_.batch.select(sequences);
  Range indices;
  for (SampleSet* set : sets_) {
    indices = {indices.end(), set->samples().sequence_count()};
    selected_.clear();
    for (const std::size_t index : sequences) {
      if (indices.contains(index)) selected_.push_back(index - indices.offset);
    }
    set->batch.select(selected_);
  }
}

void OnPolicyLearner::select_all() {
  for (SampleSet* set : sets_) set->batch.select(Range{0, set->samples().sequence_count()});
}

}  // namespace rltrain
