#include "train/setup/model.hpp"

#include <utility>

namespace rltrain {

Model make_model(const Plan& plan, const PolicyPlan& policy, PolicyWeights weights) {
  const Placement placement = policy.architecture.placement();
  FlatBuffer parameters(std::move(weights.parameters), placement);
  FlatBuffer targets =
      plan.config.algorithm->capabilities().target_networks ? parameters : FlatBuffer();
  return {std::move(parameters), std::move(weights.normalizers),
          Optimizer(policy.architecture.layout(), policy.optimizers, placement), std::move(targets),
          weights.value_limits};
}

void persist_training_state(const Archive& archive, const Plan& plan, Models& models) {
  for (std::size_t i = 0; i < models.size(); ++i) {
    const Archive policy_archive = plan.policies[i].within(archive);
    models[i].optimizer.persist(policy_archive.within("optimizer"));
    FlatBuffer& targets = models[i].targets;
    targets.persist(policy_archive.within("targets"), plan.policies[i].architecture.layout(),
                    targets.all());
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
