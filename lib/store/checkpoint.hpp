#pragma once

#include <cstdint>
#include <set>
#include <string>

#include "base/archive.hpp"
#include "base/os/file.hpp"
#include "rl/data_provenance.hpp"
#include "rl/spaces/spaces.hpp"

namespace rltrain {

struct Checkpoint {
  std::int64_t step = 0;
  std::string config;  // Resolved, as TOML.
  RunSpaces spaces;
  Tensors tensors;
  /// The run's history. Null except in a checkpoint that can be resumed.
  Value history;
  /// The data that the weights were trained on. Each set is an entry of the file's metadata.
  DataProvenance trained_on{};
};

/// A resumable checkpoint holds the run's best checkpoint, encoded, in this tensor.
inline constexpr std::string_view best_tensor = "best_checkpoint";
/// Empty if the run had no best checkpoint.
std::string embedded_best(const Checkpoint& checkpoint);

std::string encode_checkpoint(const Checkpoint& checkpoint);
/// Like `encode_checkpoint`, but streams into an empty file.
void write_checkpoint(File& file, const Checkpoint& checkpoint);

/// Throws Failure with `name` and the cause.
Checkpoint decode_checkpoint(std::string_view bytes, std::string_view name);
/// Like `decode_checkpoint`, but the file stays open: a tensor is read only when it is loaded.
Checkpoint read_checkpoint(const Path& path);

/// Throws Failure, naming the tensor, if a number of the model or its optimizer is NaN or infinite.
void require_finite(const Checkpoint& checkpoint);
/// `read_checkpoint` and `require_finite`, with the path in any error.
Checkpoint read_sound_checkpoint(const Path& path);

}  // namespace rltrain
