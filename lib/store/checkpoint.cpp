#include "store/checkpoint.hpp"

#include <fcntl.h>
#include <fmt/format.h>

#include "base/error.hpp"
#include "base/os/machine.hpp"
#include "base/text/json.hpp"
#include "base/text/strings.hpp"
#include "rl/spaces_json.hpp"
#include "store/format.hpp"
#include "store/safetensors.hpp"

namespace rltrain {
namespace {

/// Every entry of the metadata that is not one of the checkpoint's own fields.
DataProvenance read_provenance(const Value& metadata) {
  static const Names fields{"format", "step", "config", "spaces", "history"};
  DataProvenance provenance;
  for (const auto& [name, text] : metadata.members()) {
    if (std::ranges::count(fields, name) > 0) continue;
    const Value ids = parse_json(text.string());
    for (const Value& id : ids.items()) provenance.sets[name].insert(id.string());
  }
  return provenance;
}

}  // namespace

std::string encode_checkpoint(const Checkpoint& checkpoint) {
  Value metadata = Value::table({{"format", to_json(format_version)},
                                 {"step", to_json(checkpoint.step)},
                                 {"config", checkpoint.config},
                                 {"spaces", to_json(to_value(checkpoint.spaces))}});
  if (!checkpoint.history.is_null()) metadata.set("history", to_json(checkpoint.history));
  for (const auto& [name, ids] : checkpoint.trained_on.sets)
    metadata.set(name, to_json(Value::Array(ids.begin(), ids.end())));
  return encode_safetensors(metadata, checkpoint.tensors);
}

Checkpoint decode_checkpoint(std::string_view bytes, std::string_view name) {
  try {
    TensorFile file = decode_safetensors(bytes);
    const auto field = [&](std::string_view key) {
      return parse_json(file.metadata.at(key).string());
    };
    require_known_format(field("format").integer());
    return {.step = field("step").integer(),
            .config = file.metadata.at("config").string(),
            .spaces = spaces_from_value(field("spaces")),
            .tensors = std::move(file.tensors),
            .history = file.metadata.find("history") != nullptr ? field("history") : Value(),
            .trained_on = read_provenance(file.metadata)};
  } catch (const Failure& failure) {
    rethrow_for(fmt::format("checkpoint {}", name), failure);
  }
}

Checkpoint read_checkpoint(const Path& path) {
  const auto limit = static_cast<std::size_t>(usable_memory_bytes());
  if (std::filesystem::is_fifo(path))
    return decode_checkpoint(read_file(path, limit), path.string());
  // A file that is not a checkpoint may be huge, and its first bytes are enough to reject it.
  const std::string start = File(path, O_RDONLY).read(0);
  return decode_checkpoint(is_safetensors(start) ? read_file(path, limit) : start, path.string());
}

}  // namespace rltrain
