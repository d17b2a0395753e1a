// Muon's step (Jordan et al., 2024): a matrix moves along its orthogonalised momentum.
#pragma once

#include "device/device.hpp"

namespace rltrain {

/// `buffers` hold one whole matrix.
void muon_step(const simd::OptimizerBuffers& buffers, const MuonStep& step);

}  // namespace rltrain
