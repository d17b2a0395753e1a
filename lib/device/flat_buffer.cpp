#include "device/flat_buffer.hpp"

#include <algorithm>
#include <cmath>

#include "base/error.hpp"

namespace rltrain {

FlatBuffer::FlatBuffer(std::size_t size, Placement placement, Content content)
    : host(size), placement_(std::move(placement)), content_(content) {
  if (placement_.device != nullptr) on_device_ = placement_.device->allocate(size, content);
}

FlatBuffer::FlatBuffer(Floats values, Placement placement, Content content)
    : FlatBuffer(values.size(), std::move(placement), content) {
  host = std::move(values);
  upload(all());
}

FlatBuffer::FlatBuffer(const FlatBuffer& other)
    : FlatBuffer(other.host.size(), other.placement_, other.content_) {
  copy(other, all());
}

void FlatBuffer::for_host_parts(Range range, FunctionRef<void(Range)> visit) const {
  if (!on_device_) return visit(range);
  for (const Range part : placement_.on_host) {
    const std::size_t first = std::max(part.offset, range.offset);
    const std::size_t end = std::min(part.end(), range.end());
    if (first < end) visit({first, end - first});
  }
}

void FlatBuffer::for_device_parts(Range range, FunctionRef<void(Range)> visit) const {
  if (!on_device_) return;
  std::size_t first = range.offset;
  for_host_parts(range, [&](Range part) {
    visit({first, part.offset - first});
    first = part.end();
  });
  visit({first, range.end() - first});
}

DeviceBuffer& FlatBuffer::counterpart(const FlatBuffer& other) const {
  check(other.placement_.device == placement_.device, "buffers on one device");
  return *other.on_device_;
}

Floats FlatBuffer::values() const {
  Floats values = host;
  for_device_parts(all(), [&](Range part) { on_device_->download(part.offset, part.of(values)); });
  return values;
}

void FlatBuffer::download(Range range) {
  for_device_parts(range, [&](Range part) { on_device_->download(part.offset, part.of(host)); });
}

void FlatBuffer::upload(Range range) {
  for_device_parts(range, [&](Range part) { on_device_->upload(part.offset, part.of(host)); });
}

void FlatBuffer::persist(const Archive& archive, const ParameterLayout& layout, Range range) {
  if (!archive.is_loading()) download(range);
  for (const Parameter& parameter : layout.parameters()) {
    if (range.contains(parameter.range.offset)) persist_parameter(archive, parameter, host);
  }
  if (archive.is_loading()) upload(range);
}

// The device works on whole ranges. The free parameters' places there hold zeros, and stay zero.

void FlatBuffer::clear(Range range) {
  for_host_parts(range, [&](Range part) { std::ranges::fill(part.of(host), 0.0F); });
  if (on_device_) on_device_->clear(range);
}

void FlatBuffer::copy(const FlatBuffer& from, Range range) {
  for_host_parts(range,
                 [&](Range part) { std::ranges::copy(part.of(from.host), part.of(host).begin()); });
  if (on_device_) on_device_->copy(counterpart(from), range, range.offset);
}

void FlatBuffer::copy_within(ParameterCopy copy) {
  if (on_device_) return on_device_->copy(*on_device_, copy.from, copy.to.offset);
  std::ranges::copy(copy.from.of(host), copy.to.of(host).begin());
}

void FlatBuffer::scale(float factor, Range range) {
  for_host_parts(range, [&](Range part) {
    simd::kernels().scale(factor, part.of(host).data(), part.of(host));
  });
  if (on_device_) on_device_->blend(factor, 0, *on_device_, range);
}

void FlatBuffer::add_scaled(float factor, const FlatBuffer& other, Range range) {
  for_host_parts(range, [&](Range part) {
    simd::kernels().add_scaled(factor, part.of(other.host).data(), part.of(host));
  });
  if (on_device_) on_device_->blend(1, factor, counterpart(other), range);
}

void FlatBuffer::polyak_update(float tau, const FlatBuffer& other, Range range) {
  for_host_parts(range, [&](Range part) {
    simd::kernels().polyak_update(tau, part.of(other.host).data(), part.of(host));
  });
  if (on_device_) on_device_->blend(1 - tau, tau, counterpart(other), range);
}

void FlatBuffer::normalize_rows(const Parameter& matrix) {
  if (on_device_) return on_device_->normalize_rows(matrix);
  const simd::Kernels& kernels = simd::kernels();
  const std::size_t outputs = matrix.shape.front(), inputs = matrix.range.size / outputs;
  float* const data = matrix.range.of(host).data();
  if (matrix.is_transposed)
    return kernels.normalize_columns({data, inputs, outputs}, least_row_length);
  for (std::size_t output = 0; output < outputs; ++output) {
    const std::span<float> row{data + output * inputs, inputs};
    const float length = std::sqrt(kernels.dot(row, row.data()));
    kernels.scale(1 / std::max(length, least_row_length), row.data(), row);
  }
}

double FlatBuffer::squared_norm(Range range) const {
  double sum = on_device_ ? on_device_->squared_norm(range) : 0;
  for_host_parts(
      range, [&](Range part) { sum += simd::kernels().dot(part.of(host), part.of(host).data()); });
  return sum;
}

}  // namespace rltrain
