// All that workers share, and its way into and out of `last`.
#pragma once

#include "train/setup/weights.hpp"

namespace rltrain {

/// With a fresh optimizer, and targets that equal the parameters.
Model make_model(const Plan& plan, Weights weights);

/// What a model has beside its weights.
void persist_training_state(const Archive& archive, const Plan& plan, Model& model);

/// With the training state, if the checkpoint holds any.
Model load_model(const Plan& plan, const Checkpoint& checkpoint);

}  // namespace rltrain
