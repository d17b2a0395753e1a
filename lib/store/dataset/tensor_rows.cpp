#include "store/dataset/tensor_rows.hpp"

#include <cstring>

namespace rltrain {
namespace {

/// IEEE half precision: a sign, 5 bits of exponent and 10 of fraction.
float from_half(std::uint16_t bits) {
  const int exponent = bits >> 10 & 31, fraction = bits & 1023;
  const float size = exponent == 31 ? (fraction == 0 ? INFINITY : NAN)
                     : exponent == 0
                         ? std::ldexp(static_cast<float>(fraction), -24)
                         : std::ldexp(static_cast<float>(1024 + fraction), exponent - 25);
  return bits >> 15 != 0 ? -size : size;
}

float from_bfloat16(std::uint16_t bits) { return std::bit_cast<float>(std::uint32_t{bits} << 16); }

template <class T>
float cast(T value) {
  return static_cast<float>(value);
}

template <class T, float (*Convert)(T) = cast<T>>
void convert_all(const char* bytes, std::span<float> values) {
  for (std::size_t i = 0; i < values.size(); ++i) {
    T value;
    std::memcpy(&value, bytes + i * sizeof(T), sizeof(T));
    values[i] = Convert(value);
  }
}

void to_floats(ElementType type, const char* bytes, std::span<float> values) {
  switch (type) {
    case ElementType::boolean:
    case ElementType::u8: return convert_all<std::uint8_t>(bytes, values);
    case ElementType::i8: return convert_all<std::int8_t>(bytes, values);
    case ElementType::u16: return convert_all<std::uint16_t>(bytes, values);
    case ElementType::i16: return convert_all<std::int16_t>(bytes, values);
    case ElementType::u32: return convert_all<std::uint32_t>(bytes, values);
    case ElementType::i32: return convert_all<std::int32_t>(bytes, values);
    case ElementType::u64: return convert_all<std::uint64_t>(bytes, values);
    case ElementType::i64: return convert_all<std::int64_t>(bytes, values);
    case ElementType::f16: return convert_all<std::uint16_t, from_half>(bytes, values);
    case ElementType::bf16: return convert_all<std::uint16_t, from_bfloat16>(bytes, values);
    case ElementType::f32: return convert_all<float>(bytes, values);
    case ElementType::f64: return convert_all<double>(bytes, values);
  }
}

}  // namespace

TensorRows::TensorRows(std::string name, const Tensor& tensor)
    : name_(std::move(name)),
      tensor_(tensor),
      width_(element_count({tensor.shape.begin() + 1, tensor.shape.end()})) {}

std::span<const float> TensorRows::row(std::size_t index) {
  if (!held_.contains(index)) {
    constexpr std::size_t block_bytes = 1 << 16;
    const std::size_t row_bytes = width_ * element_size(tensor_.type);
    held_ = {index, std::min(block_bytes / row_bytes + 1, tensor_.shape[0] - index)};
    bytes_.resize(held_.size * row_bytes);
    values_.resize(held_.size * width_);
    tensor_.bytes.read(index * row_bytes, bytes_);
    to_floats(tensor_.type, bytes_.data(), values_);
  }
  return Range{(index - held_.offset) * width_, width_}.of(values_);
}

}  // namespace rltrain
