// A policy's weights as a plain safetensors file, which has no config and no checksum.
#pragma once

#include "train/setup/weights.hpp"

namespace rltrain {

/// The parameters under their own names, and the normalisers as in a checkpoint.
Tensors plain_weights(const PolicyPlan& policy, PolicyWeights weights);

/// The file's tensors, with the names and element types of a checkpoint's. None if it is no plain
/// file, and so may be a checkpoint. Throws Failure if a number is not finite.
std::optional<Tensors> read_plain_weights(const Path& path);

}  // namespace rltrain
