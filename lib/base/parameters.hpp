// All of a model's parameters lie in one flat buffer. Gradients and optimizer moments mirror it.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "base/archive.hpp"
#include "base/matrix.hpp"

namespace rltrain {

struct Parameter {
  std::string name;
  Shape shape;  // As in PyTorch and in checkpoints.
  Range range{};
  /// If true, `shape` is [out, in] but the memory layout is [in, out].
  bool is_transposed = false;
  /// A factor on this parameter's learning rate; 0 freezes it.
  double lr_scale = 1;
  /// The weights of a matrix product or a convolution, and not a bias, a gain or a lookup table.
  bool is_matrix = false;
  /// State that a training pass updates, such as a running mean. Its "gradient" is how much the
  /// pass lowered it, so that chunks and workers average their changes as they do gradients.
  bool is_buffer = false;
};

/// Parameters that an optimizer steps and clips together.
struct ParameterGroup {
  std::string name;
  Range range;
};

/// Two ranges of the buffer, of one size.
struct ParameterCopy {
  Range from, to;
};

/// Where each parameter lies. Each starts on a cache line; the gaps hold zeros and get no gradient.
class ParameterLayout {
 public:
  /// Later parameters belong to this group.
  void start_group(std::string name);
  /// Assigns the next free range of the buffer to `parameter`, and returns that range.
  Range add(Parameter parameter);

  const std::vector<Parameter>& parameters() const { return parameters_; }
  const std::vector<ParameterGroup>& groups() const { return groups_; }
  const Parameter* find(std::string_view name) const;
  /// Floats in the buffer, gaps included.
  std::size_t size() const { return size_; }
  /// The number of scalar parameters, without the gaps.
  std::size_t count() const;

 private:
  std::vector<Parameter> parameters_;
  std::vector<ParameterGroup> groups_;
  std::size_t size_ = 0;
};

/// Saves or loads one parameter's range of `buffer`, under its name and in PyTorch's shape.
void persist_parameter(const Archive& archive, const Parameter& parameter, std::span<float> buffer);

class DeviceBuffer;

/// The parameters as a network reads them. Anything cached from them is valid until `version`
/// changes.
struct ParameterView {
  /// The `version` at which a group last changed.
  struct GroupVersion {
    Range range;
    std::uint64_t version = 0;
  };

  std::span<const float> values;
  std::uint64_t version = 0;
  std::span<const GroupVersion> groups{};  // May be empty.
  /// If set, the layers' parameters are on this device, and `values` has only the free parameters.
  const DeviceBuffer* device = nullptr;

  /// Anything cached from this one parameter is valid until its version changes.
  std::uint64_t version_of(Range parameter) const {
    for (const GroupVersion& group : groups) {
      if (group.range.contains(parameter.offset)) return group.version;
    }
    return version;
  }
};

}  // namespace rltrain
