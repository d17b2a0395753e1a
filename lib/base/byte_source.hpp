#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

namespace rltrain {

/// Read-only bytes that may lie in memory, in a file or in another process. They are read piece by
/// piece, so gigabytes can pass through without a copy. Copying a ByteSource copies no bytes.
class ByteSource {
 public:
  /// Fills `into` with the bytes from `offset`, or throws Failure.
  using Reader = std::function<void(std::size_t offset, std::span<char> into)>;

  ByteSource() = default;
  ByteSource(std::size_t size, Reader reader) : size_(size), reader_(std::move(reader)) {}
  explicit ByteSource(std::string owned);
  /// `bytes` must stay alive and unchanged while the result is in use.
  static ByteSource borrow(std::string_view bytes);
  static ByteSource concatenate(std::vector<ByteSource> parts);

  std::size_t size() const { return size_; }
  void read(std::size_t offset, std::span<char> into) const;
  ByteSource slice(std::size_t offset, std::size_t size) const;
  std::string to_string() const;

  /// Calls `use` with all bytes in order, in pieces of `chunk_size` and a shorter last one.
  void for_each_chunk(const std::function<void(std::string_view)>& use) const;
  static constexpr std::size_t chunk_size = 1 << 20;

  bool operator==(const ByteSource& other) const { return to_string() == other.to_string(); }

 private:
  std::size_t size_ = 0;
  Reader reader_;
};

}  // namespace rltrain
