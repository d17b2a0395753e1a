// Creates, saves and loads the model: the state that all workers share.
#pragma once

#include "train/setup/weights.hpp"

namespace rltrain {

/// Returns a model with a new optimizer, and target networks that equal the parameters.
Model make_model(const Plan& plan, Weights weights);

/// Saves or loads the optimizer's state and the target networks.
void persist_training_state(const Archive& archive, const Plan& plan, Model& model);

/// Loads the weights, and the training state if the checkpoint has any.
Model load_model(const Plan& plan, const Checkpoint& checkpoint);

}  // namespace rltrain
