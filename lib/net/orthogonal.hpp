#pragma once

#include "base/matrix.hpp"
#include "base/random.hpp"

namespace rltrain {

/// A random matrix whose rows, or columns if there are fewer of those, are orthogonal and of length
/// `gain` (Saxe et al., 2014).
void fill_orthogonal(Matrix matrix, double gain, Random& random);

}  // namespace rltrain
