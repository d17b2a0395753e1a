// From the rows that environments write to the numbers that layers read.
#pragma once

#include "base/spaces.hpp"

namespace rltrain {

/// A choice becomes one-hot, and a byte a number from 0 to 1.
std::size_t feature_count(const ObservationPart& part);
void write_features(const ObservationPart& part, std::span<const float> cells,
                    std::span<float> features);

}  // namespace rltrain
