// Buffers in the layout of the parameters, and all arithmetic on whole ranges of them.
//
// With a device, the layers' values live on the device, and their places in `host` are stale. Free
// parameters, such as a log standard deviation, stay on the host, where the losses read them.
#pragma once

#include "base/function_ref.hpp"
#include "base/parameters.hpp"
#include "device/device.hpp"

namespace rltrain {

struct Placement {
  Device* device = nullptr;
  std::vector<Range> on_host{};  // The free parameters, in order.
};

class FlatBuffer {
 public:
  FlatBuffer() = default;
  explicit FlatBuffer(Floats values, Placement placement = {},
                      Content content = Content::parameters);
  /// A buffer of zeros.
  FlatBuffer(std::size_t size, Placement placement, Content content);
  FlatBuffer(const FlatBuffer& other);
  FlatBuffer(FlatBuffer&&) = default;
  FlatBuffer& operator=(FlatBuffer&&) = default;

  bool empty() const { return host.empty(); }
  Range all() const { return {0, host.size()}; }
  const Placement& placement() const { return placement_; }
  DeviceBuffer* on_device() const { return on_device_.get(); }
  ParameterView view(std::uint64_t version = 0) const {
    return {.values = host, .version = version, .device = on_device()};
  }

  /// A copy of all values, from the host and the device.
  Floats values() const;
  /// `download` copies `range` from the device to `host`, and `upload` copies it back.
  void download(Range range);
  void upload(Range range);
  /// Saves or loads each of the parameters within `range`.
  void persist(const Archive& archive, const ParameterLayout& layout, Range range);

  // Other buffers must have the same placement.

  void clear(Range range);
  void copy(const FlatBuffer& from, Range range);
  /// Neither range may hold a free parameter.
  void copy_within(ParameterCopy copy);
  void scale(float factor, Range range);
  void add_scaled(float factor, const FlatBuffer& other, Range range);
  /// this = (1 - tau) × this + tau × other.
  void polyak_update(float tau, const FlatBuffer& other, Range range);
  double squared_norm(Range range) const;
  /// Scales each row of a layer's matrix, as it is in files, to length 1. A row of zeros stays.
  void normalize_rows(const Parameter& matrix);

  /// Calls `visit` for each part of `range` that lives on the host.
  void for_host_parts(Range range, FunctionRef<void(Range)> visit) const;

  Floats host;

 private:
  void for_device_parts(Range range, FunctionRef<void(Range)> visit) const;
  DeviceBuffer& counterpart(const FlatBuffer& other) const;

  Placement placement_;
  Content content_ = Content::parameters;
  std::unique_ptr<DeviceBuffer> on_device_;
};

}  // namespace rltrain
