#pragma once

#include "train/setup/config.hpp"

namespace rltrain {

/// Throws KeyError, naming a key, if tables that are each valid do not work together.
void require_supported_combination(const Config& config);

/// The same for the splits, once those have been read.
void require_supported_splits(const Config& config);

}  // namespace rltrain
