#include "sync/remote_tensors.hpp"

#include <algorithm>

#include "base/bytes.hpp"
#include "base/matrix.hpp"
#include "store/safetensors.hpp"

namespace rltrain {

// The owner lays the tensors out as one safetensors file, and sends its size and its first chunk,
// which is often the whole file. The reader then requests ranges of the rest. An empty message ends
// the exchange.

void serve_tensors(const Tensors& tensors, Communicator& communicator, std::size_t reader,
                   Heartbeat& heartbeat) {
  const ByteSource file = lay_out_safetensors(Value::table(), tensors);
  std::string opening;
  pack(opening, file.size());
  opening += file.slice(0, std::min(file.size(), ByteSource::chunk_size)).to_string();
  communicator.send(reader, opening, heartbeat);

  for (std::string message; !(message = communicator.receive(reader, heartbeat)).empty();) {
    std::string_view request = message;
    const auto range = unpack<Range>(request);
    communicator.send(reader, file.slice(range.offset, range.size).to_string(), heartbeat);
  }
}

Tensors borrow_tensors(Communicator& communicator, std::size_t owner, Heartbeat& heartbeat) {
  const std::string opening = communicator.receive(owner, heartbeat);
  std::string_view first_chunk = opening;
  const auto size = unpack<std::size_t>(first_chunk);

  const ByteSource whole(
      size, [&communicator, owner, &heartbeat](std::size_t offset, std::span<char> into) {
        for (std::size_t done = 0; done < into.size(); done += ByteSource::chunk_size) {
          std::string request;
          pack(request, Range{offset + done, std::min(into.size() - done, ByteSource::chunk_size)});
          communicator.send(owner, request, heartbeat);
          std::ranges::copy(communicator.receive(owner, heartbeat), &into[done]);
        }
      });
  const ByteSource rest = whole.slice(first_chunk.size(), size - first_chunk.size());
  return parse_safetensors(ByteSource::concatenate({ByteSource(std::string(first_chunk)), rest}))
      .tensors;
}

void release_tensors(Communicator& communicator, std::size_t owner, Heartbeat& heartbeat) {
  communicator.send(owner, "", heartbeat);
}

}  // namespace rltrain
