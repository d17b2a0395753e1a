#include "train/setup/model.hpp"

#include <utility>

namespace rltrain {

Model make_model(const Plan& plan, Weights weights) {
  Floats targets =
      plan.config.algorithm->capabilities().target_networks ? weights.parameters : Floats();
  return {std::move(weights.parameters), std::move(weights.normalizers),
          Optimizer(plan.architecture.layout(), plan.optimizers), std::move(targets)};
}

void persist_training_state(const Archive& archive, const Plan& plan, Model& model) {
  model.optimizer.persist(archive.within("optimizer"));
  if (model.targets.empty()) return;
  for (const Parameter& parameter : plan.architecture.layout().parameters())
    persist_parameter(archive.within("targets"), parameter, model.targets);
}

Model load_model(const Plan& plan, const Checkpoint& checkpoint) {
  Model model = make_model(plan, load_weights(plan, checkpoint));
  if (!checkpoint.history.is_null())
    persist_training_state(Archive::loading_from(checkpoint.tensors), plan, model);
  return model;
}

}  // namespace rltrain
