#include "algo/policy_actor.hpp"

namespace rltrain {

PolicyActor::PolicyActor(const ActorContext& context)
    : context_(context),
      network_(context, {"policy"}),
      policy_(context.spaces),
      log_std_(log_std_range(context.architecture.layout())) {}

void PolicyActor::act(const ParameterView& parameters, const ActionBatch& batch) {
  const std::span<const std::size_t> rows = select_rows(batch);
  const ConstMatrix outputs = network_.forward(parameters, batch, rows)[0];
  policy_.assign(outputs, log_std_.of(parameters.values), network_.observations());
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const std::span<float> action = batch.actions.row(rows[i]);
    if (context_.mode == Mode::sample) {
      batch.log_probabilities[rows[i]] = policy_.sample(i, batch.randoms[rows[i]], action);
    } else {
      policy_.mode(i, action);
    }
  }
}

// Training skips the inactive environments. Evaluation computes them too, because a BLAS may round
// differently for another batch size, and an episode's score must not depend on the others.
std::span<const std::size_t> PolicyActor::select_rows(const ActionBatch& batch) {
  rows_.clear();
  for (std::size_t row = 0; row < context_.roles.policy().end(); ++row) {
    if (!context_.is_training || batch.active[row] != 0) rows_.push_back(row);
  }
  return rows_;
}

}  // namespace rltrain
