#include "base/byte_source.hpp"

#include <algorithm>
#include <memory>

#include "base/error.hpp"

namespace rltrain {

ByteSource::ByteSource(std::string owned)
    : size_(owned.size()),
      reader_([bytes = std::make_shared<const std::string>(std::move(owned))](
                  std::size_t offset, std::span<char> into) {
        bytes->copy(into.data(), into.size(), offset);
      }) {}

ByteSource ByteSource::borrow(std::string_view bytes) {
  return {bytes.size(), [bytes](std::size_t offset, std::span<char> into) {
            bytes.copy(into.data(), into.size(), offset);
          }};
}

ByteSource ByteSource::concatenate(std::vector<ByteSource> parts) {
  std::vector<std::size_t> ends;
  std::size_t size = 0;
  for (const ByteSource& part : parts) ends.push_back(size += part.size());

  const auto shared =
      std::make_shared<const std::pair<std::vector<ByteSource>, std::vector<std::size_t>>>(
          std::move(parts), std::move(ends));
  return {size, [shared](std::size_t offset, std::span<char> into) {
            const auto& [parts, ends] = *shared;
            auto index =
                static_cast<std::size_t>(std::ranges::upper_bound(ends, offset) - ends.begin());
            for (; !into.empty(); ++index) {
              const std::size_t left = ends[index] - offset;
              const std::size_t count = std::min(left, into.size());
              parts[index].read(parts[index].size() - left, into.first(count));
              offset += count;
              into = into.subspan(count);
            }
          }};
}

void ByteSource::read(std::size_t offset, std::span<char> into) const {
  check(offset <= size_ && into.size() <= size_ - offset, "a read within the bytes");
  if (!into.empty()) reader_(offset, into);
}

ByteSource ByteSource::slice(std::size_t offset, std::size_t size) const {
  check(offset <= size_ && size <= size_ - offset, "a slice within the bytes");
  return {size, [whole = reader_, offset](std::size_t at, std::span<char> into) {
            whole(offset + at, into);
          }};
}

std::string ByteSource::to_string() const {
  std::string bytes(size_, '\0');
  read(0, bytes);
  return bytes;
}

void ByteSource::for_each_chunk(const std::function<void(std::string_view)>& use) const {
  std::string chunk;
  for (std::size_t offset = 0; offset < size_; offset += chunk.size()) {
    chunk.resize(std::min(chunk_size, size_ - offset));
    read(offset, chunk);
    use(chunk);
  }
}

}  // namespace rltrain
