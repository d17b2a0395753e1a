// A back end implements `forward` and `backward` for a whole graph, not single tensor operations.
#pragma once

#include <span>

#include "device/flat_buffer.hpp"
#include "net/network_inputs.hpp"

namespace rltrain {

/// Where `backward` writes. A gradient whose member is left empty is not computed.
struct Gradients {
  /// Only the trainable parameters of this graph's layers are written.
  FlatBuffer* parameters = nullptr;
  Matrix actions{};
};

/// The inputs that are on the device already.
struct ResidentInputs {
  /// For each input layer, its values for all rows that `selection` picks from; or null.
  std::span<const DeviceBuffer* const> buffers;
  RowSelection selection;
};

/// Each function has the contract of the `Network` function of the same name.
class Engine {
 public:
  virtual ~Engine() = default;

  /// Null if it computes on the host.
  virtual Device* device() const { return nullptr; }

  /// `inputs` has an entry for each input layer, in order. Only the entries of layers that are not
  /// resident are read. `packed` has at least one step.
  virtual std::span<const ConstMatrix> forward(const ParameterView& parameters,
                                               std::span<const ConstMatrix> inputs,
                                               const PackedSequence& packed,
                                               const ResidentInputs& resident,
                                               bool is_training) = 0;
  virtual void write_states(Matrix states) = 0;
  virtual void backward(std::span<const ConstMatrix> output_gradients, const Gradients& into) = 0;
};

}  // namespace rltrain
