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
  if (context_.mode != Mode::sample) {
    for (std::size_t i = 0; i < rows.size(); ++i) policy_.mode(i, batch.actions.row(rows[i]));
    return;
  }
  const bool needs_all = rows.size() == batch.actions.rows;
  log_probabilities_.resize(rows.size());
  const Matrix actions =
      needs_all ? batch.actions : actions_.reshape(rows.size(), batch.actions.columns);
  policy_.sample(batch.randoms, rows, actions);
  policy_.log_probabilities(actions, needs_all ? batch.log_probabilities : log_probabilities_);
  for (std::size_t i = 0; !needs_all && i < rows.size(); ++i) {
    copy_row(actions.row(i), batch.actions.row(rows[i]).data());
    batch.log_probabilities[rows[i]] = log_probabilities_[i];
  }
}

}  // namespace rltrain
