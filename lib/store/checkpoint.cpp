#include "store/checkpoint.hpp"

#include <fcntl.h>
#include <fmt/format.h>

#include "base/error.hpp"
#include "base/os/machine.hpp"
#include "base/text/json.hpp"
#include "rl/spaces_json.hpp"
#include "store/format.hpp"
#include "store/safetensors.hpp"

namespace rltrain {

std::string encode_checkpoint(const Checkpoint& checkpoint) {
  Value metadata = Value::table({{"format", to_json(format_version)},
                                 {"step", to_json(checkpoint.step)},
                                 {"config", checkpoint.config},
                                 {"spaces", to_json(to_value(checkpoint.spaces))}});
  if (!checkpoint.history.is_null()) metadata.set("history", to_json(checkpoint.history));
  if (const auto& places = checkpoint.explored; !places.empty())
    metadata.set("explored", to_json(Value::Array(places.begin(), places.end())));
  return encode_safetensors(metadata, checkpoint.tensors);
}

Checkpoint decode_checkpoint(std::string_view bytes, std::string_view name) {
  try {
    TensorFile file = decode_safetensors(bytes);
    const auto field = [&](std::string_view key) {
      return parse_json(file.metadata.at(key).string());
    };
    require_known_format(field("format").integer());
    const Value places =
        file.metadata.find("explored") != nullptr ? field("explored") : Value::Array();
    std::set<std::string> explored;
    for (const Value& place : places.items()) explored.insert(place.string());
    return {.step = field("step").integer(),
            .config = file.metadata.at("config").string(),
            .spaces = spaces_from_value(field("spaces")),
            .tensors = std::move(file.tensors),
            .history = file.metadata.find("history") != nullptr ? field("history") : Value(),
            .explored = std::move(explored)};
  } catch (const Failure& failure) {
    blame(fmt::format("checkpoint {}", name), failure);
  }
}

Checkpoint read_checkpoint(const Path& path) {
  const auto limit = static_cast<std::size_t>(usable_memory_bytes());
  if (std::filesystem::is_fifo(path))
    return decode_checkpoint(read_file(path, limit), path.string());
  // Whatever else it is may be huge, and its start is enough to refuse it.
  const std::string start = File(path, O_RDONLY).read(0);
  return decode_checkpoint(is_safetensors(start) ? read_file(path, limit) : start, path.string());
}

}  // namespace rltrain
