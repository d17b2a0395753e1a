// Memory and arithmetic on a device other than the host. The torch module implements both classes.
#pragma once

#include <array>
#include <atomic>
#include <memory>
#include <string_view>
#include <variant>
#include <vector>

#include "base/parameters.hpp"
#include "simd/kernels.hpp"

namespace rltrain {

/// What a transfer carries.
enum class Content { parameters, moments, gradients, observations };
inline constexpr std::array<std::string_view, 4> content_names{"parameters", "moments", "gradients",
                                                               "observations"};

/// Muon's update of one whole matrix, with its shape in memory.
struct MuonStep {
  /// The Newton-Schulz iterations bring every singular value that is not tiny to between 0.7
  /// and 1.2.
  static constexpr std::array coefficients{3.4445F, -4.775F, 2.0315F};
  static constexpr int iterations = 5;
  /// A momentum with a smaller Frobenius norm is divided by this instead.
  static constexpr float least_norm = 1e-7F;

  float step_size, momentum;
  std::size_t rows, columns;
};

/// When rows are scaled to length 1, a shorter row is divided by this instead.
inline constexpr float least_row_length = 1e-8F;

/// One update's formula and constants.
using UpdateRule = std::variant<simd::AdamStep, simd::RmspropStep, simd::SgdStep, MuonStep>;

/// Floats on a device. A function of several buffers works on the same range of each.
class DeviceBuffer {
 public:
  /// As simd::OptimizerBuffers. A moment that the rule lacks is null.
  struct Update {
    const DeviceBuffer& gradient;
    DeviceBuffer *first_moment, *second_moment;
    float gradient_scale, shrink;
  };

  virtual ~DeviceBuffer() = default;

  virtual void upload(std::size_t offset, std::span<const float> from) = 0;
  virtual void download(std::size_t offset, std::span<float> to) const = 0;

  virtual void clear(Range range) = 0;
  virtual void copy(const DeviceBuffer& from, Range range, std::size_t to_offset) = 0;
  /// this = keep × this + weight × other.
  virtual void blend(float keep, float weight, const DeviceBuffer& other, Range range) = 0;
  virtual double squared_norm(Range range) const = 0;
  virtual void normalize_rows(const Parameter& matrix) = 0;
  virtual void optimizer_step(const UpdateRule& rule, const Update& update, Range range) = 0;
};

class Device {
 public:
  /// The buffer holds zeros.
  virtual std::unique_ptr<DeviceBuffer> allocate(std::size_t floats, Content content) = 0;

  /// The bytes of each Content that this process has transferred, in either direction.
  std::array<std::atomic<std::int64_t>, content_names.size()> transferred{};

 protected:
  ~Device() = default;
};

}  // namespace rltrain
