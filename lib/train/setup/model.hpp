// Creates, saves and loads the models: the state that all workers share.
#pragma once

#include <deque>

#include "sync/sync.hpp"
#include "train/setup/weights.hpp"

namespace rltrain {

/// One for each of a plan's policies.
using Models = std::deque<Model>;

/// Returns a model with a new optimizer, and target networks that equal the parameters.
Model make_model(const Plan& plan, const PolicyPlan& policy, PolicyWeights weights);

/// Saves or loads the optimizers' states and the target networks.
void persist_training_state(const Archive& archive, const Plan& plan, Models& models);

/// Loads the weights, and the training state if the checkpoint has any.
Models load_models(const Plan& plan, const Checkpoint& checkpoint);

}  // namespace rltrain
