#include "train/setup/model.hpp"

#include <utility>

namespace rltrain {

Model make_model(const Plan& plan, const PolicyPlan& policy, PolicyWeights weights) {
  Floats targets =
      plan.config.algorithm->capabilities().target_networks ? weights.parameters : Floats();
  return {std::move(weights.parameters), std::move(weights.normalizers),
          Optimizer(policy.architecture.layout(), policy.optimizers), std::move(targets)};
}

void persist_training_state(const Archive& archive, const Plan& plan, Models& models) {
  for (std::size_t i = 0; i < models.size(); ++i) {
    const Archive own = plan.policies[i].within(archive);
    models[i].optimizer.persist(own.within("optimizer"));
    if (models[i].targets.empty()) continue;
    for (const Parameter& parameter : plan.policies[i].architecture.layout().parameters())
      persist_parameter(own.within("targets"), parameter, models[i].targets);
  }
}

Models load_models(const Plan& plan, const Checkpoint& checkpoint) {
  Weights weights = load_weights(plan, checkpoint);
  Models models;
  for (std::size_t i = 0; i < plan.policies.size(); ++i)
    models.push_back(make_model(plan, plan.policies[i], std::move(weights.policies[i])));
  if (!checkpoint.history.is_null())
    persist_training_state(Archive::loading_from(checkpoint.tensors), plan, models);
  return models;
}

}  // namespace rltrain
