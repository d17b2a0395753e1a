// Packs trivially copyable values as raw bytes, for messages between processes of one build and for
// saved state.
#pragma once

#include <cstdint>
#include <cstring>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>

#include "base/error.hpp"

namespace rltrain {

template <class T>
void pack_all(std::string& bytes, std::span<T> items) {
  static_assert(std::is_trivially_copyable_v<T>);
  bytes.append(reinterpret_cast<const char*>(items.data()), items.size_bytes());
}

template <class T>
void pack(std::string& bytes, const T& item) {
  pack_all(bytes, std::span(&item, 1));
}

/// Fills `items` from the front of `bytes`, and moves past them. Throws Failure if too few are
/// left.
template <class T>
void unpack_all(std::string_view& bytes, std::span<T> items) {
  static_assert(std::is_trivially_copyable_v<T>);
  if (items.size_bytes() > bytes.size()) throw Failure("a message or a saved state is cut short");
  if (items.empty()) return;
  std::memcpy(static_cast<void*>(items.data()), bytes.data(), items.size_bytes());
  bytes.remove_prefix(items.size_bytes());
}

template <class T>
T unpack(std::string_view& bytes) {
  T item;
  unpack_all(bytes, std::span(&item, 1));
  return item;
}

/// Packs a string or a vector after its size, for `unpack_sized`.
template <class Container>
void pack_sized(std::string& bytes, const Container& items) {
  pack(bytes, std::uint64_t{items.size()});
  pack_all(bytes, std::span(items));
}

template <class Container>
Container unpack_sized(std::string_view& bytes) {
  const auto size = unpack<std::uint64_t>(bytes);
  if (size > bytes.size()) throw Failure("a message or a saved state is cut short");
  Container items(size, {});
  unpack_all(bytes, std::span(items));
  return items;
}

}  // namespace rltrain
