// "Did you mean" suggestions for an unknown name.
#pragma once

#include "base/text/strings.hpp"

namespace rltrain {

/// The name that someone who wrote `word` most likely meant, if any is near.
std::optional<std::string> closest_name(std::span<const std::string> names, std::string_view word);

/// "did you mean 'b'? choose from a, b, c"
std::string offer_names(std::span<const std::string> names, std::string_view word);

}  // namespace rltrain
