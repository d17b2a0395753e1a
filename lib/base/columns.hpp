#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/archive.hpp"
#include "base/matrix.hpp"

namespace rltrain {

/// Refers to one column of a `Columns` table, and of every copy of that table.
template <class T>
struct Column {
  std::size_t index;
};

/// A table of named columns, each with its own element type and width. Whoever fills a column
/// declares it; copying and saving rows are loops that need not know the columns. Storage only
/// grows, and growing invalidates earlier views.
class Columns {
 public:
  template <class T>
  Column<T> declare(std::string name, std::size_t width = 1) {
    const auto persist = [](const Archive& archive, const Entry& entry, std::span<std::byte> rows) {
      archive.array(entry.name,
                    std::span(reinterpret_cast<T*>(rows.data()), rows.size() / sizeof(T)));
    };
    entries_.push_back({std::move(name), width * sizeof(T), persist, {}});
    entries_.back().bytes.resize(capacity_ * width * sizeof(T));
    return {entries_.size() - 1};
  }

  /// The column with this name, which must hold elements of type T. Empty if there is none.
  template <class T>
  std::span<const T> find(std::string_view name) const {
    for (std::size_t index = 0; index < entries_.size(); ++index) {
      if (entries_[index].name == name) return (*this)[Column<T>{index}].flat();
    }
    return {};
  }

  template <class T>
  MatrixView<T> operator[](Column<T> column) {
    Entry& entry = entries_[column.index];
    return {reinterpret_cast<T*>(entry.bytes.data()), rows_, entry.row_bytes / sizeof(T)};
  }
  template <class T>
  MatrixView<const T> operator[](Column<T> column) const {
    return const_cast<Columns&>(*this)[column];
  }

  std::size_t rows() const { return rows_; }
  /// Keeps the existing rows.
  void resize(std::size_t rows) {
    if (rows > capacity_) grow(rows);
    rows_ = rows;
  }

  /// Overwrites `row` with a row of `from`, which has the same columns. A column that is wider in
  /// `from` is cut to fit.
  void copy_row(std::size_t row, const Columns& from, std::size_t from_row);
  /// Replaces this table by the given rows of `from`. Columns before `first_column` are left empty.
  void gather(const Columns& from, std::span<const std::size_t> rows, std::size_t first_column = 0);

  /// Saves or loads one tensor for each column. To load, the table must already have its rows.
  void persist(const Archive& archive);

 private:
  struct Entry {
    std::string name;
    std::size_t row_bytes;
    void (*persist)(const Archive&, const Entry&, std::span<std::byte>);
    std::vector<std::byte, CacheAligned<std::byte>> bytes;
  };

  void grow(std::size_t rows);

  std::vector<Entry> entries_;
  std::size_t rows_ = 0, capacity_ = 0;
};

}  // namespace rltrain
