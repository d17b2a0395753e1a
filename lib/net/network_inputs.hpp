#pragma once

#include <cstdint>
#include <span>

#include "base/matrix.hpp"

namespace rltrain {

/// How rows form sequences. They are packed step after step, with the longest sequence first in
/// each, so sequence i is row i of every step that has so many, and nothing is padding.
struct PackedSequence {
  std::span<const Range> steps{};  // The rows of each.
  /// For each row, whether an episode starts there, and so finds every memory empty.
  std::span<const std::uint8_t> starts{};
  ConstMatrix states{};  // For each sequence, before its first step. Unread if that starts.
};

/// A row for each sample. All must stay as it is until `backward`.
struct NetworkInputs {
  ConstMatrix observations;
  ConstMatrix actions{};  // Only for a head that reads them.
  /// What decides each row's dropout; the upper half alone decides the environmental kind. Without
  /// them nothing is dropped.
  std::span<const std::uint64_t> seeds{};
  PackedSequence packed{};  // Only for a graph with state.
};

}  // namespace rltrain
