// Saved state, as named tensors. A class lists its state once, in `persist`, which both saves and
// loads.
#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "base/byte_source.hpp"

namespace rltrain {

/// An archive writes only the first four types. Datasets may use any type.
enum class ElementType { u8, i64, f32, f64, boolean, i8, i16, u16, f16, bf16, i32, u32, u64 };

std::size_t element_size(ElementType type);

struct Tensor {
  ElementType type = ElementType::u8;
  std::vector<std::size_t> shape;
  ByteSource bytes;

  bool operator==(const Tensor&) const = default;
};

using Tensors = std::map<std::string, Tensor, std::less<>>;

/// Copies fields into tensors, or back. Loading throws Failure for a tensor that is missing or has
/// another type or shape.
class Archive {
 public:
  static Archive saving_to(Tensors& tensors) { return {&tensors, &tensors, ""}; }
  static Archive loading_from(const Tensors& tensors) { return {&tensors, nullptr, ""}; }

  bool is_loading() const { return sink_ == nullptr; }
  /// The same archive, with "`scope`." before every name.
  Archive within(std::string_view scope) const;
  bool contains(std::string_view name) const;
  /// The number of elements in a saved tensor.
  std::size_t size_of(std::string_view name) const;

  template <class T>
  void tensor(std::string_view name, std::span<T> items, std::vector<std::size_t> shape) const {
    static_assert(std::is_trivially_copyable_v<T>);
    if (type_of<T>() == ElementType::u8 && sizeof(T) > 1) shape.push_back(sizeof(T));
    transfer(name, type_of<T>(), shape, std::as_writable_bytes(items));
  }

  /// Saves or loads a contiguous container, which must have its final size before loading.
  template <class Container>
  void array(std::string_view name, Container&& items) const {
    tensor(name, std::span(items.data(), items.size()), {items.size()});
  }

  /// Like `array`, but saving makes no copy: `items` must stay unchanged while the tensors are in
  /// use.
  void large_array(std::string_view name, std::span<float> items) const;

  /// Saves or loads a vector of any length; loading resizes it.
  template <class T>
  void vector(std::string_view name, std::vector<T>& items) const {
    if (is_loading()) items.resize(find(name).bytes.size() / sizeof(T));
    array(name, items);
  }

  template <class T>
  void scalar(std::string_view name, T& value) const {
    tensor(name, std::span(&value, 1), {});
  }

  /// Saves or loads a string of any length; loading resizes it.
  void blob(std::string_view name, std::string& bytes) const;

 private:
  Archive(const Tensors* tensors, Tensors* sink, std::string scope)
      : tensors_(tensors), sink_(sink), scope_(std::move(scope)) {}

  template <class T>
  static constexpr ElementType type_of() {
    if (std::is_same_v<T, float>) return ElementType::f32;
    if (std::is_same_v<T, double>) return ElementType::f64;
    return std::is_integral_v<T> && sizeof(T) == 8 ? ElementType::i64 : ElementType::u8;
  }

  const Tensor& find(std::string_view name) const;
  void transfer(std::string_view name, ElementType type, const std::vector<std::size_t>& shape,
                std::span<std::byte> bytes) const;

  const Tensors* tensors_;
  Tensors* sink_;
  std::string scope_;
};

}  // namespace rltrain
