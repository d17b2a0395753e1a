#pragma once

#include <cstdint>
#include <string>

#include "base/archive.hpp"
#include "base/file.hpp"
#include "base/spaces.hpp"

namespace rltrain {

/// The version of checkpoints and of results.json.
inline constexpr std::int64_t format_version = 1;

/// Throws Failure if `format` is one that this rltrain cannot know.
void require_known_format(std::int64_t format);

struct Checkpoint {
  std::int64_t step = 0;
  std::string config;  // Resolved, as TOML.
  Spaces spaces;
  Tensors tensors;
  /// The run so far. Null except in a checkpoint that can be resumed.
  Value history;
};

std::string encode_checkpoint(const Checkpoint& checkpoint);

/// Throws Failure with `name` and the cause.
Checkpoint decode_checkpoint(std::string_view bytes, std::string_view name);
Checkpoint read_checkpoint(const Path& path);

}  // namespace rltrain
