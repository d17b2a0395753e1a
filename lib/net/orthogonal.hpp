#pragma once

#include "base/matrix.hpp"
#include "base/random.hpp"

namespace rltrain {

/// Orthogonal initialisation (Saxe et al., 2014): a random matrix whose rows are orthogonal and of
/// length `gain`. If there are more rows than columns, that holds for the columns instead.
void fill_orthogonal(Matrix matrix, double gain, Random& random);

}  // namespace rltrain
