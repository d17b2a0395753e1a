// GEMM cache blocking. Part of kernels.cpp.

namespace rltrain::simd::HWY_NAMESPACE {

/// Floats of B that one pass reads, so that they stay in the L2 cache.
constexpr std::size_t block_floats = 1 << 16;
constexpr std::size_t block_depth = 256;
/// A narrow product takes this many panels at once, to repay the cost of the calls.
constexpr std::size_t narrow_panels = 8;
constexpr std::size_t packed_columns = block_floats / block_depth;

/// A panel of one or two rows is bound by reading B, so the last two panels split evenly.
/// Before those, it takes up to `most` whole panels at once.
inline std::size_t panel_height(std::size_t rows_left, std::size_t most = 1) {
  if (rows_left >= 2 * tile_rows) return std::min(rows_left / tile_rows - 1, most) * tile_rows;
  return rows_left > tile_rows ? rows_left / 2 : rows_left;
}

/// Calls body(block, is_last) for products of at most `depth` terms each, which add up to `whole`.
template <class Product, class Body>
HWY_INLINE void for_each_depth_block(const Product& whole, std::size_t depth, Body body) {
  Product block = whole;
  for (std::size_t left = whole.depth;;) {
    block.depth = std::min(left, depth);
    left -= block.depth;
    block.applies_relu = left == 0 && whole.applies_relu;
    block.relu_outputs = left == 0 ? whole.relu_outputs : nullptr;
    body(block, left == 0);
    if (left == 0) return;
    block.a.skip(block.depth);
    block.b += block.depth * block.columns;
    block.initial = block.c;
    block.initial_stride = block.c_stride;
  }
}

/// Up to `packed_columns` columns of a block of B, packed as in BLAS: each tile's columns are
/// copied to a strip of consecutive memory.
class PackedColumns {
 public:
  PackedColumns(ConstMatrix b, std::size_t first, std::size_t count) {
    const std::size_t whole_strips = count / tile_columns, rest = count % tile_columns;
    for (std::size_t k = 0; k < b.rows; ++k) {
      const float* from = b.row(k).data() + first;
      for (std::size_t s = 0; s < whole_strips; ++s, from += tile_columns) {
        for (std::size_t at = 0; at < tile_columns; at += lanes)
          Whole{}.store(Whole{}.load(from + at), strips_[s] + k * tile_columns + at);
      }
      if (rest > 0) std::copy_n(from, rest, strips_[whole_strips] + k * rest);
    }
  }

  /// The packed strip that holds `column`, counted from the first packed column.
  const float* strip(std::size_t column) const { return strips_[column / tile_columns]; }

 private:
  // The spare row maps neighbouring strips to different cache sets.
  alignas(64) float strips_[packed_columns / tile_columns][(block_depth + 1) * tile_columns];
};

/// The panel of A from `row` on. If A is transposed, each step along the depth lies in a different
/// cache line, so the panel is packed into `buffer`.
inline Strided pack_panel(Strided a, std::size_t row, std::size_t height, std::size_t depth,
                          float* buffer) {
  a.data = a.row(row);
  if (a.row_stride != 1) return a;
  for (std::size_t k = 0; k < depth; ++k) {
    if (height == tile_rows)  // A copy of constant size is inlined.
      std::memcpy(buffer + k * tile_rows, a.data + a.offset(k), tile_rows * sizeof(float));
    else
      std::copy_n(a.data + a.offset(k), height, buffer + k * tile_rows);
  }
  return {buffer, 1, tile_rows};
}

template <class Arithmetic>
HWY_NOINLINE void run_packed(const Product<Arithmetic>& block, std::size_t rows) {
  float a_buffer[block_depth * tile_rows];
  Product<Arithmetic> part = block;
  for (std::size_t first = 0; first < block.columns; first += packed_columns) {
    const std::size_t count = std::min(packed_columns, block.columns - first);
    const PackedColumns b({block.b, block.depth, block.columns}, first, count);
    for (std::size_t row = 0, height = 0; row < rows; row += height) {
      height = panel_height(rows - row);
      part.a = pack_panel(block.a, row, height, block.depth, a_buffer);
      for (std::size_t column = first; column < first + count; column += tile_columns) {
        const std::size_t at = row * block.c_stride + column;
        part.b = b.strip(column - first);
        part.columns = std::min(tile_columns, block.columns - column);
        part.c = block.c + at;
        if (block.initial) part.initial = block.initial + row * block.initial_stride + column;
        if (block.relu_outputs) part.relu_outputs = block.relu_outputs + at;
        panel(part, 0, height);
      }
    }
  }
}

/// Calls epilogue(row, rows) for finished rows. Unless B is packed, it does so for a few panels at
/// a time, while they are still in the L1 cache.
template <class Arithmetic, class A, class Epilogue>
void run_product(const Product<Arithmetic, A>& whole, std::size_t rows, Epilogue epilogue) {
  // If a tile reads only a small part of each row of B, those parts lie so far apart that they
  // evict each other from the caches. A packed copy pays if enough rows of A read it. Each sum
  // keeps its order, so the result is the same either way.
  if constexpr (std::is_same_v<A, Strided>) {
    if (whole.columns >= 8 * tile_columns && rows >= 48 && whole.depth >= 32) {
      for_each_depth_block(whole, block_depth,
                           [&](const auto& block, bool) HWY_ATTR { run_packed(block, rows); });
      return epilogue(0, rows);
    }
  }
  // The first case spares small products a division.
  const std::size_t depth =
      whole.depth <= 64 ? 64
                        : std::clamp<std::size_t>(block_floats / whole.columns, 64, block_depth);
  const std::size_t panels = whole.columns <= 2 * tile_columns ? narrow_panels : 1;
  for_each_depth_block(whole, depth, [&](const auto& block, bool is_last) HWY_ATTR {
    for (std::size_t row = 0, height = 0; row < rows; row += height) {
      height = panel_height(rows - row, panels);
      panel(block, row, height);
      if (is_last) epilogue(row, height);
    }
  });
}

}  // namespace rltrain::simd::HWY_NAMESPACE
