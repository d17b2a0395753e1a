#pragma once

#include <cstdint>

#include "base/file.hpp"
#include "base/value.hpp"

namespace rltrain {

/// The version of checkpoints, results.json and sweep.json.
inline constexpr std::int64_t format_version = 1;

/// Throws Failure if `format` is one that this rltrain cannot know.
void require_known_format(std::int64_t format);

/// A JSON file with a "format". Throws Failure, naming it, if it is absent, damaged or newer.
Value read_document(const Path& path);

}  // namespace rltrain
