#pragma once

#include <cstdint>
#include <set>
#include <string>

#include "base/archive.hpp"
#include "base/os/file.hpp"
#include "rl/spaces.hpp"

namespace rltrain {

struct Checkpoint {
  std::int64_t step = 0;
  std::string config;  // Resolved, as TOML.
  Spaces spaces;
  Tensors tensors;
  /// The run so far. Null except in a checkpoint that can be resumed.
  Value history;
  /// The places meant to stay unseen in which these weights have trained.
  std::set<std::string> explored{};
};

std::string encode_checkpoint(const Checkpoint& checkpoint);

/// Throws Failure with `name` and the cause.
Checkpoint decode_checkpoint(std::string_view bytes, std::string_view name);
Checkpoint read_checkpoint(const Path& path);

}  // namespace rltrain
