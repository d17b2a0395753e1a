#include "base/columns.hpp"

#include <cstring>
#include <type_traits>

namespace rltrain {
namespace {

/// Calls `copy` with `size` as a compile-time constant if it is a scalar's, so that memcpy becomes
/// one move.
template <class Copy>
void with_size(std::size_t size, Copy copy) {
  if (size == 1) return copy(std::integral_constant<std::size_t, 1>());
  if (size == 4) return copy(std::integral_constant<std::size_t, 4>());
  if (size == 8) return copy(std::integral_constant<std::size_t, 8>());
  if (size > 0) copy(size);
}

}  // namespace

void Columns::grow(std::size_t rows) {
  for (Entry& entry : entries_) entry.bytes.resize(rows * entry.row_bytes);
  capacity_ = rows;
}

void Columns::copy_row(std::size_t row, const Columns& from, std::size_t from_row) {
  auto source = from.entries_.begin();
  for (Entry& entry : entries_) {
    with_size(entry.row_bytes, [&](auto size) {
      std::memcpy(&entry.bytes[row * size], &source->bytes[from_row * source->row_bytes], size);
    });
    ++source;
  }
}

void Columns::gather(const Columns& from, std::span<const std::size_t> rows,
                     std::size_t first_column) {
  while (entries_.size() < from.entries_.size()) {
    const Entry& source = from.entries_[entries_.size()];
    entries_.push_back(
        {source.name, entries_.size() < first_column ? 0 : source.row_bytes, source.persist, {}});
    capacity_ = 0;
  }
  resize(rows.size());
  for (std::size_t index = first_column; index < entries_.size(); ++index) {
    std::byte* const to = entries_[index].bytes.data();
    const std::byte* const source = from.entries_[index].bytes.data();
    with_size(entries_[index].row_bytes, [&](auto size) {
      for (std::size_t i = 0; i < rows.size(); ++i)
        std::memcpy(to + i * size, source + rows[i] * size, size);
    });
  }
}

void Columns::persist(const Archive& archive) {
  for (Entry& entry : entries_)
    entry.persist(archive, entry, std::span(entry.bytes).first(rows_ * entry.row_bytes));
}

}  // namespace rltrain
