// Buffers on one of libtorch's devices, and every transfer to or from it.
#pragma once

#include <utility>

#include "device/device.hpp"
#include "net/module/tensors.hpp"

namespace rltrain::torch_backend {

class TorchDevice final : public Device {
 public:
  explicit TorchDevice(at::Device device) : device_(device) {}

  std::unique_ptr<DeviceBuffer> allocate(std::size_t floats, Content content) override;

  /// Copies even if the device is the CPU, so that the CPU takes the same path as a GPU.
  Tensor upload(const Tensor& host, std::optional<Content> content = std::nullopt) {
    count(host, content);
    return host.to(host.options().device(device_), /*non_blocking=*/false, /*copy=*/true);
  }
  /// One of `from` and `to` is on the host.
  void transfer(const Tensor& from, const Tensor& to, Content content) try {
    count(from, content);
    to.copy_(from);
  } catch (const c10::Error& error) {
    fail(error);
  }

 private:
  void count(const Tensor& tensor, std::optional<Content> content) {
    if (content) transferred[static_cast<std::size_t>(*content)] += extent(tensor.nbytes());
  }

  at::Device device_;
};

class TorchBuffer final : public DeviceBuffer {
 public:
  TorchBuffer(Tensor floats, TorchDevice& device, Content content)
      : floats_(std::move(floats)), device_(device), content_(content) {}

  static const Tensor& tensor_of(const DeviceBuffer& buffer) {
    return static_cast<const TorchBuffer&>(buffer).floats_;
  }
  static Tensor part_of(const DeviceBuffer& buffer, Range range) {
    return tensor_of(buffer).narrow(0, extent(range.offset), extent(range.size));
  }

  void upload(std::size_t offset, std::span<const float> from) override {
    device_.transfer(borrow(from), part({offset, from.size()}), content_);
  }
  void download(std::size_t offset, std::span<float> to) const override {
    device_.transfer(part({offset, to.size()}), borrow(to), content_);
  }

  void clear(Range range) override { part(range).zero_(); }
  void copy(const DeviceBuffer& from, Range range, std::size_t to_offset) override {
    part({to_offset, range.size}).copy_(part_of(from, range));
  }
  void blend(float keep, float weight, const DeviceBuffer& other, Range range) override {
    if (keep != 1) part(range).mul_(keep);
    if (weight != 0) part(range).add_(part_of(other, range), weight);
  }
  double squared_norm(Range range) const override try {
    return part(range).square().sum().item<double>();
  } catch (const c10::Error& error) {
    fail(error);
  }

  void normalize_rows(const Parameter& matrix) override try {
    const std::int64_t outputs = extent(matrix.shape.front());
    const Tensor flat = part(matrix.range);
    const Tensor rows =
        matrix.is_transposed ? flat.view({-1, outputs}).t() : flat.view({outputs, -1});
    rows.div_(rows.square().sum(1, true).sqrt_().clamp_min_(least_row_length));
  } catch (const c10::Error& error) {
    fail(error);
  }

  void optimizer_step(const UpdateRule& rule, const Update& update, Range range) override try {
    const auto moment = [&](const DeviceBuffer* buffer) {
      return buffer != nullptr ? part_of(*buffer, range) : Tensor();
    };
    const Operands operands{part(range), part_of(update.gradient, range) * update.gradient_scale,
                            moment(update.first_moment), moment(update.second_moment)};
    if (update.shrink != 1) operands.parameters.mul_(update.shrink);
    std::visit([&](const auto& step) { take_step(step, operands); }, rule);
  } catch (const c10::Error& error) {
    fail(error);
  }

 private:
  struct Operands {
    Tensor parameters, gradient, first, second;
  };

  // The formulas of simd/optimizer_inl.hpp.
  static void take_step(const simd::AdamStep& step, const Operands& x) {
    x.first.mul_(step.beta1).add_(x.gradient, 1 - step.beta1);
    x.second.mul_(step.beta2).addcmul_(x.gradient, x.gradient, 1 - step.beta2);
    x.parameters.addcdiv_(x.first, x.second.sqrt().mul_(step.second_correction).add_(step.epsilon),
                          -step.step_size);
  }
  static void take_step(const simd::RmspropStep& step, const Operands& x) {
    x.second.mul_(step.decay).addcmul_(x.gradient, x.gradient, 1 - step.decay);
    x.parameters.addcdiv_(
        x.gradient, (x.second + step.inner_epsilon).sqrt_().add_(step.outer_epsilon), -step.lr);
  }
  static void take_step(const simd::SgdStep& step, const Operands& x) {
    x.parameters.add_(x.first.mul_(step.momentum).add_(x.gradient), -step.lr);
  }
  // The formula of optim/muon.cpp.
  static void take_step(const MuonStep& step, const Operands& x) {
    const auto [a, b, c] = MuonStep::coefficients;
    const auto as_tall_matrix = [&](const Tensor& flat) {
      const Tensor matrix = flat.view({extent(step.rows), extent(step.columns)});
      return step.columns > step.rows ? matrix.t() : matrix;
    };
    x.first.mul_(step.momentum).add_(x.gradient);
    Tensor update = as_tall_matrix(x.gradient.add(x.first, step.momentum));
    update = update / update.norm().clamp_min(MuonStep::least_norm);
    for (int iteration = 0; iteration < MuonStep::iterations; ++iteration) {
      const Tensor gram = update.t().mm(update);
      update = at::addmm(update, update, at::addmm(gram, gram, gram, b, c), a);
    }
    as_tall_matrix(x.parameters).add_(update, -step.step_size);
  }

  Tensor part(Range range) const { return part_of(*this, range); }

  Tensor floats_;
  TorchDevice& device_;
  Content content_;
};

inline std::unique_ptr<DeviceBuffer> TorchDevice::allocate(std::size_t floats,
                                                           Content content) try {
  return std::make_unique<TorchBuffer>(at::zeros({extent(floats)}, at::device(device_)), *this,
                                       content);
} catch (const c10::Error& error) {
  fail(error);
}

}  // namespace rltrain::torch_backend
