// Row-major views of floats, and the storage behind them.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace rltrain {

inline constexpr std::size_t cache_line = 64;

/// Memory that starts on a cache line. Large blocks ask for huge pages, which avoid most TLB
/// misses.
void* allocate_aligned(std::size_t bytes);
void free_aligned(void* data, std::size_t bytes);

template <class T>
struct CacheAligned {
  using value_type = T;

  CacheAligned() = default;
  template <class U>
  explicit CacheAligned(const CacheAligned<U>&) {}

  T* allocate(std::size_t count) { return static_cast<T*>(allocate_aligned(count * sizeof(T))); }
  void deallocate(T* data, std::size_t count) { free_aligned(data, count * sizeof(T)); }
  bool operator==(const CacheAligned&) const = default;
};

/// Floats that start on a cache line, so that no vector load straddles two.
using Floats = std::vector<float, CacheAligned<float>>;

/// A contiguous range of a buffer's elements.
struct Range {
  std::size_t offset = 0;
  std::size_t size = 0;

  std::size_t end() const { return offset + size; }
  bool contains(std::size_t index) const { return index >= offset && index < end(); }
  Range intersect(Range other) const {
    const std::size_t start = std::max(offset, other.offset);
    return {start, std::max(std::min(end(), other.end()), start) - start};
  }
  /// One of `count` consecutive parts, whose sizes differ by at most 1.
  Range part(std::size_t index, std::size_t count) const {
    const std::size_t first = size * index / count;
    return {offset + first, size * (index + 1) / count - first};
  }
  /// Like `part`, for floats that start on a cache line: no two parts share a line.
  Range shard(std::size_t index, std::size_t count) const {
    constexpr std::size_t line = cache_line / sizeof(float);
    const Range lines = Range{0, (size + line - 1) / line}.part(index, count);
    const std::size_t first = lines.offset * line;
    return {offset + first, std::min(lines.size * line, size - first)};
  }
  template <class Buffer>
  auto of(Buffer&& buffer) const {
    return std::span(buffer.data() + offset, size);
  }
  bool operator==(const Range&) const = default;
};

using Shape = std::vector<std::size_t>;

inline std::size_t element_count(const Shape& shape) {
  std::size_t count = 1;
  for (const std::size_t extent : shape) count *= extent;
  return count;
}

inline bool is_finite(std::span<const float> values) {
  // Adding 1 to an exponent of all ones (NaN or infinity) carries into the sign bit. Unlike
  // std::isfinite, this form vectorizes.
  std::uint32_t carries = 0;
  for (const float value : values)
    carries |= (std::bit_cast<std::uint32_t>(value) & 0x7f800000) + 0x00800000;
  return carries >> 31 == 0;
}

template <class T>
struct MatrixView {
  T* data = nullptr;
  std::size_t rows = 0;
  std::size_t columns = 0;

  std::size_t size() const { return rows * columns; }
  std::span<T> flat() const { return {data, size()}; }
  std::span<T> row(std::size_t index) const { return {data + index * columns, columns}; }
  MatrixView slice(std::size_t first, std::size_t count) const {
    return {data + first * columns, count, columns};
  }
  MatrixView slice(Range range) const { return slice(range.offset, range.size); }
  /// The same elements, in rows of another width.
  MatrixView with_columns(std::size_t count) const { return {data, size() / count, count}; }
  operator MatrixView<const T>() const { return {data, rows, columns}; }
};

using Matrix = MatrixView<float>;
using ConstMatrix = MatrixView<const float>;

/// Storage for a matrix whose shape varies. It only grows, so a steady state allocates nothing.
class MatrixBuffer {
 public:
  /// Keeps the elements, in order. Invalidates earlier views if it has to grow.
  Matrix reshape(std::size_t rows, std::size_t columns) {
    if (rows * columns > storage_.size()) storage_.resize(rows * columns);
    rows_ = rows;
    columns_ = columns;
    return view();
  }

  Matrix view() { return {storage_.data(), rows_, columns_}; }
  ConstMatrix view() const { return {storage_.data(), rows_, columns_}; }

 private:
  Floats storage_;
  std::size_t rows_ = 0;
  std::size_t columns_ = 0;
};

/// Copies short rows element by element, since a call to memmove would cost more than the copy.
inline void copy_row(std::span<const float> from, float* to) {
  if (from.size() > 8) {
    std::ranges::copy(from, to);
    return;
  }
#pragma GCC unroll 8
  for (std::size_t i = 0; i < 8; ++i) {
    if (i == from.size()) return;
    to[i] = from[i];
  }
}

Matrix pick_rows(ConstMatrix all, std::span<const std::size_t> rows, MatrixBuffer& buffer);

inline void copy_columns(ConstMatrix from, std::size_t first, Matrix to, std::size_t place,
                         std::size_t count) {
  for (std::size_t row = 0; row < from.rows; ++row)
    copy_row(from.row(row).subspan(first, count), to.row(row).data() + place);
}

}  // namespace rltrain
