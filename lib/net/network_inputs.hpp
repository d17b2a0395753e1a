#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "base/matrix.hpp"
#include "device/device_cache.hpp"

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

/// R2D2's burn-in (Kapturowski et al., 2019): the steps before a batch's sequences. The recurrent
/// layers run through them from a zero state, without a gradient, to find each sequence's initial
/// state.
struct BurnIn {
  ConstMatrix observations;
  std::span<const Range> steps;  // As in PackedSequence.
  /// For each of the batch's sequences, the row that comes just before it. Unset if none does.
  std::span<const std::optional<std::size_t>> last_rows;
};

/// A selection of a matrix's rows: `rows` if it is not empty, and otherwise `range`.
struct RowSelection {
  Range range{};
  std::span<const std::size_t> rows{};
};

/// The full set of observations from which this batch and other batches are selected.
struct BatchOrigin {
  ConstMatrix observations{};
  DeviceCache* cache = nullptr;  // Null if no other pass reads them.
  RowSelection selection{};
};

/// A batch, with one row for each sample. What it points to must not change until `backward`.
struct NetworkInputs {
  ConstMatrix observations;
  ConstMatrix actions{};  // Only for a head that reads them.
  /// Each row's dropout seed. Environmental dropout uses only the upper 32 bits. If there are no
  /// seeds, nothing is dropped.
  std::span<const std::uint64_t> seeds{};
  PackedSequence packed{};  // Only for a graph with state.
  /// If set, `packed` needs only its steps, and no episode starts within a sequence.
  std::optional<BurnIn> burn_in{};
  BatchOrigin origin{};
  /// PyTorch's training mode, for a pass whose gradient trains the layers that it runs. Batch norm
  /// then uses the batch's statistics, and a torch layer is in `train()`.
  bool is_training = false;

  NetworkInputs in_training(bool mode = true) const {
    NetworkInputs inputs = *this;
    inputs.is_training = mode;
    return inputs;
  }
};

}  // namespace rltrain
