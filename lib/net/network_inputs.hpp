#pragma once

#include <cstdint>
#include <span>

#include "base/matrix.hpp"

namespace rltrain {

/// How a batch's rows form sequences, as in PyTorch's PackedSequence. Rows are ordered by step, and
/// within a step by sequence, longest first. So sequence i is row i of every step that it reaches,
/// and there is no padding.
struct PackedSequence {
  std::span<const Range> steps{};  // The rows of each step.
  /// For each row, whether an episode starts there, which resets the recurrent state to zeros.
  std::span<const std::uint8_t> starts{};
  /// Each sequence's state before its first step. It is ignored if an episode starts there.
  ConstMatrix states{};
};

/// A batch, with one row for each sample. What it points to must not change until `backward`.
struct NetworkInputs {
  ConstMatrix observations;
  ConstMatrix actions{};  // Only for a head that reads them.
  /// Each row's dropout seed. Environmental dropout uses only the upper 32 bits. If there are no
  /// seeds, nothing is dropped.
  std::span<const std::uint64_t> seeds{};
  PackedSequence packed{};  // Only for a graph with state.
};

}  // namespace rltrain
