#include "base/matrix.hpp"

#include <sys/mman.h>

#include <cstring>
#include <new>

namespace rltrain {
namespace {

constexpr std::size_t huge_page = 2 << 20;

std::align_val_t alignment_for(std::size_t bytes) {
  return std::align_val_t{bytes >= huge_page ? huge_page : cache_line};
}

/// For rows of `Piece` to 2 × `Piece` floats: two copies of constant size, which may overlap.
template <std::size_t Piece>
void pick_short_rows(ConstMatrix all, std::span<const std::size_t> rows, float* to) {
  const std::size_t last = all.columns - Piece;
  for (const std::size_t row : rows) {
    const float* from = all.row(row).data();
    std::memcpy(to, from, Piece * sizeof(float));
    std::memcpy(to + last, from + last, Piece * sizeof(float));
    to += all.columns;
  }
}

}  // namespace

Matrix pick_rows(ConstMatrix all, std::span<const std::size_t> rows, MatrixBuffer& buffer) {
  const Matrix picked = buffer.reshape(rows.size(), all.columns);
  switch (std::bit_floor(all.columns)) {
    case 1: pick_short_rows<1>(all, rows, picked.data); break;
    case 2: pick_short_rows<2>(all, rows, picked.data); break;
    case 4: pick_short_rows<4>(all, rows, picked.data); break;
    case 8: pick_short_rows<8>(all, rows, picked.data); break;
    default:
      for (std::size_t i = 0; i < rows.size(); ++i)
        std::ranges::copy(all.row(rows[i]), picked.row(i).begin());
  }
  return picked;
}

void* allocate_aligned(std::size_t bytes) {
  void* const data = ::operator new(bytes, alignment_for(bytes));
  if (bytes >= huge_page) ::madvise(data, bytes, MADV_HUGEPAGE);
  return data;
}

void free_aligned(void* data, std::size_t bytes) { ::operator delete(data, alignment_for(bytes)); }

}  // namespace rltrain
