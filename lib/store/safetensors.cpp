#include "store/safetensors.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cstring>

#include "base/checksum.hpp"
#include "base/error.hpp"
#include "base/text/json.hpp"
#include "base/text/strings.hpp"

namespace rltrain {
namespace {

static_assert(std::endian::native == std::endian::little, "tensors are written in host order");

constexpr std::size_t length_size = sizeof(std::uint64_t);
constexpr std::string_view header_start = R"({"__metadata__":{"checksum":")";
constexpr std::string_view blank_checksum = "00000000";
constexpr std::size_t checksum_offset = length_size + header_start.size();

const Names& type_names() {
  static const Names names{"U8",  "I64", "F32",  "F64", "BOOL", "I8", "I16",
                           "U16", "F16", "BF16", "I32", "U32",  "U64"};
  return names;
}

constexpr std::size_t checksum_end = checksum_offset + blank_checksum.size();

std::string format_checksum(std::uint32_t crc) { return fmt::format("{:08x}", crc); }

std::string checksum_of(const ByteSource& file) {
  std::uint32_t crc = crc32c(blank_checksum, crc32c(file.slice(0, checksum_offset).to_string()));
  file.slice(checksum_end, file.size() - checksum_end).for_each_chunk([&](std::string_view chunk) {
    crc = crc32c(chunk, crc);
  });
  return format_checksum(crc);
}

std::size_t read_size(const Value& value, std::size_t limit) {
  if (value.integer() < 0 || static_cast<std::size_t>(value.integer()) > limit) {
    throw Failure("a tensor reaches outside the file");
  }
  return static_cast<std::size_t>(value.integer());
}

Tensor read_tensor(const Value& entry, const ByteSource& data) {
  const auto type = find_name(type_names(), entry.at("dtype").string());
  const Value::Array& offsets = entry.at("data_offsets").items();
  if (!type || offsets.size() != 2) throw Failure("a tensor's entry is malformed");
  const std::size_t end = read_size(offsets[1], data.size());
  const std::size_t begin = read_size(offsets[0], end);
  Tensor tensor{static_cast<ElementType>(*type), {}, data.slice(begin, end - begin)};
  auto size = static_cast<double>(element_size(tensor.type));
  for (const Value& extent : entry.at("shape").items()) {
    // A tensor without rows has no bytes, however long its other axes are.
    tensor.shape.push_back(read_size(extent, std::max<std::size_t>(data.size(), 1 << 20)));
    size *= static_cast<double>(tensor.shape.back());
  }
  if (size != static_cast<double>(tensor.bytes.size()))
    throw Failure("a tensor's shape does not match its size");
  return tensor;
}

}  // namespace

ByteSource lay_out_safetensors(const Value& metadata, const Tensors& tensors) {
  Value header = Value::table();
  Value& strings = header.set("__metadata__", Value::table({{"checksum", blank_checksum}}));
  for (const auto& [key, text] : metadata.members()) strings.set(key, text.string());

  // The widest elements come first, so that every tensor is aligned.
  std::vector<const Tensors::value_type*> order;
  for (const auto& entry : tensors) order.push_back(&entry);
  std::ranges::stable_sort(order, std::greater(),
                           [](const auto* entry) { return element_size(entry->second.type); });
  std::size_t end = 0;
  for (const auto* entry : order) {
    const auto& [name, tensor] = *entry;
    header.members().push_back(
        {name, Value::table({{"dtype", type_names()[static_cast<std::size_t>(tensor.type)]},
                             {"shape", Value::Array(tensor.shape.begin(), tensor.shape.end())},
                             {"data_offsets", Value::Array{end, end + tensor.bytes.size()}}})});
    end += tensor.bytes.size();
  }

  std::string text = to_json(header);
  text.resize((text.size() + 7) / 8 * 8, ' ');
  const std::uint64_t length = text.size();
  std::vector<ByteSource> parts{
      ByteSource(std::string(reinterpret_cast<const char*>(&length), length_size) + text)};
  for (const auto* entry : order) parts.push_back(entry->second.bytes);
  return ByteSource::concatenate(std::move(parts));
}

std::string encode_safetensors(const Value& metadata, const Tensors& tensors) {
  std::string file = lay_out_safetensors(metadata, tensors).to_string();
  write_checksum(file);
  return file;
}

ByteSource stream_safetensors(const Value& metadata, const Tensors& tensors) {
  const ByteSource file = lay_out_safetensors(metadata, tensors);
  return ByteSource::concatenate({file.slice(0, checksum_offset), ByteSource(checksum_of(file)),
                                  file.slice(checksum_end, file.size() - checksum_end)});
}

void write_safetensors(File& file, const Value& metadata, const Tensors& tensors) {
  std::uint32_t crc = 0;
  lay_out_safetensors(metadata, tensors).for_each_chunk([&](std::string_view chunk) {
    crc = crc32c(chunk, crc);
    file.write(chunk);
  });
  file.seek(checksum_offset);
  file.write(format_checksum(crc));
}

bool is_safetensors(std::string_view start) {
  return start.size() >= checksum_end && start.substr(length_size).starts_with(header_start);
}

void write_checksum(std::string& file) {
  if (is_safetensors(file))
    file.replace(checksum_offset, blank_checksum.size(), checksum_of(ByteSource::borrow(file)));
}

namespace {

/// Refuses, from its header alone, a huge file that is mostly not tensors. Its checksum could take
/// hours.
void require_size_within_header(const ByteSource& bytes) {
  std::size_t limit = length_size + largest_json;
  if (bytes.size() <= limit) return;
  const TensorFile file = parse_safetensors(bytes);
  for (const auto& [name, tensor] : file.tensors) limit += tensor.bytes.size();
  if (bytes.size() > limit) throw Failure("it is larger than the limit that its header sets");
}

}  // namespace

TensorFile decode_safetensors(const ByteSource& bytes) {
  if (bytes.size() < checksum_end) throw Failure("it is empty or cut short");
  const std::string start = bytes.slice(0, checksum_end).to_string();
  if (!is_safetensors(start))
    throw Failure("it was not written by rltrain, or its start is damaged");
  require_size_within_header(bytes);
  if (start.substr(checksum_offset) != checksum_of(bytes))
    throw Failure("it is cut short or damaged: its checksum does not match");
  return parse_safetensors(bytes);
}

TensorFile parse_safetensors(const ByteSource& bytes) {
  std::uint64_t length = 0;
  bytes.read(0, {reinterpret_cast<char*>(&length), length_size});
  if (length > std::min(bytes.size() - length_size, largest_json))
    throw Failure("its header reaches outside the file");
  const ByteSource data = bytes.slice(length_size + length, bytes.size() - length_size - length);

  TensorFile file;
  Value header = parse_json(bytes.slice(length_size, length).to_string());
  std::size_t held = 0;
  for (auto& [name, entry] : header.members()) {
    if (name == "__metadata__") {
      file.metadata = std::move(entry);
    } else {
      file.tensors[name] = read_tensor(entry, data);
      if ((held += file.tensors[name].bytes.size()) > bytes.size())
        throw Failure("its tensors overlap");
    }
  }
  file.metadata.erase("checksum");
  return file;
}

}  // namespace rltrain
