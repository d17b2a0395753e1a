#pragma once

#include "net/options.hpp"
#include "net/request.hpp"
#include "rl/spaces.hpp"

namespace rltrain {

/// The layers that `hidden` and `memory` stand for: a branch for each part of the observation,
/// which all heads share, then a tower for each head.
std::vector<NamedLayer> expand_shorthand(const NetworkOptions& options, const Spaces& spaces,
                                         const std::vector<Head>& heads);

}  // namespace rltrain
