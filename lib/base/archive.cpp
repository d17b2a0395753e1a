#include "base/archive.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/value.hpp"

namespace rltrain {

std::size_t element_size(ElementType type) {
  using enum ElementType;
  if (type == u8 || type == i8 || type == boolean) return 1;
  if (type == i16 || type == u16 || type == f16 || type == bf16) return 2;
  return type == f32 || type == i32 || type == u32 ? 4 : 8;
}

Archive Archive::within(std::string_view scope) const {
  return {tensors_, sink_, join_key(scope_, scope)};
}

bool Archive::contains(std::string_view name) const {
  return tensors_->contains(join_key(scope_, name));
}

std::size_t Archive::size_of(std::string_view name) const {
  const Tensor& tensor = find(name);
  return tensor.bytes.size() / element_size(tensor.type);
}

void Archive::blob(std::string_view name, std::string& bytes) const {
  if (is_loading()) bytes.resize(find(name).bytes.size());
  array(name, bytes);
}

void Archive::large_array(std::string_view name, std::span<float> items) const {
  if (is_loading()) return array(name, items);
  (*sink_)[join_key(scope_, name)] = {
      ElementType::f32,
      {items.size()},
      ByteSource::borrow({reinterpret_cast<const char*>(items.data()), items.size_bytes()})};
}

const Tensor& Archive::find(std::string_view name) const {
  const auto found = tensors_->find(join_key(scope_, name));
  if (found == tensors_->end()) {
    throw Failure(fmt::format("the checkpoint has no tensor '{}'", join_key(scope_, name)));
  }
  return found->second;
}

void Archive::transfer(std::string_view name, ElementType type,
                       const std::vector<std::size_t>& shape, std::span<std::byte> bytes) const {
  char* const field = reinterpret_cast<char*>(bytes.data());
  if (!is_loading()) {
    (*sink_)[join_key(scope_, name)] = {type, shape,
                                        ByteSource(std::string(field, field + bytes.size()))};
    return;
  }
  const Tensor& saved = find(name);
  if (saved.type != type) {
    throw Failure(fmt::format("the checkpoint's tensor '{}' has another element type",
                              join_key(scope_, name)));
  }
  if (saved.shape != shape) {
    throw Failure(fmt::format("the checkpoint's tensor '{}' has shape {}, but {} is needed",
                              join_key(scope_, name), saved.shape, shape));
  }
  check_equal(saved.bytes.size(), bytes.size());
  saved.bytes.read(0, {field, bytes.size()});
}

}  // namespace rltrain
