// Each reader of rltrain's own, as a function of arbitrary bytes.
#pragma once

#include <string_view>

#include "base/os/file.hpp"

namespace rltrain::testing {

/// Feeds `bytes` to the named reader; readers.cpp has the table. Several files are separated by
/// form feeds, and go into `scratch`. Returns whether the input was accepted; throws only for a bug
/// in rltrain.
bool feed(std::string_view reader, std::string_view bytes, const Path& scratch);

}  // namespace rltrain::testing
