#include "algo/policy_actor.hpp"

namespace rltrain {

PolicyActor::PolicyActor(const ActorContext& context)
    : context_(context),
      network_(context, {"policy"}),
      policy_(context.spaces),
      log_std_(log_std_range(context.architecture.layout())) {}

void PolicyActor::act(const ParameterView& parameters, const ActionBatch& batch) {
  const std::span<const std::size_t> rows = network_.needed_rows(batch, context_.roles.policy());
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

}  // namespace rltrain
