#pragma once

#include <cstdint>
#include <set>
#include <string>

#include "base/archive.hpp"
#include "base/os/file.hpp"
#include "rl/data_provenance.hpp"
#include "rl/spaces.hpp"

namespace rltrain {

struct Checkpoint {
  std::int64_t step = 0;
  std::string config;  // Resolved, as TOML.
  Spaces spaces;
  Tensors tensors;
  /// The run's history. Null except in a checkpoint that can be resumed.
  Value history;
  /// The data that the weights were trained on. Each set is an entry of the file's metadata.
  DataProvenance trained_on{};
};

std::string encode_checkpoint(const Checkpoint& checkpoint);

/// Throws Failure with `name` and the cause.
Checkpoint decode_checkpoint(std::string_view bytes, std::string_view name);
Checkpoint read_checkpoint(const Path& path);

}  // namespace rltrain
