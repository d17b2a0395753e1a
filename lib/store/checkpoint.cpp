#include "store/checkpoint.hpp"

#include <fcntl.h>
#include <fmt/format.h>

#include "base/bytes.hpp"
#include "base/error.hpp"
#include "base/os/machine.hpp"
#include "base/text/json.hpp"
#include "rl/spaces/spaces_json.hpp"
#include "store/format.hpp"
#include "store/migration/upgrade.hpp"
#include "store/safetensors.hpp"

namespace rltrain {
namespace {

/// None unless `text` is a JSON list of strings.
std::optional<std::set<std::string>> read_ids(const Value& text) try {
  const Value list = parse_json(text.string());
  std::set<std::string> ids;
  for (const Value& id : list.items()) ids.insert(id.string());
  return ids;
} catch (const Failure&) {
  return std::nullopt;
}

/// Reads the metadata entries that are lists of ids. Other entries, as a tool may add, are ignored.
DataProvenance read_provenance(const Value& metadata) {
  DataProvenance provenance;
  for (const auto& [name, text] : metadata.members()) {
    if (!text.is_string() || !text.string().starts_with('[')) continue;
    if (auto ids = read_ids(text)) provenance.sets[name] = std::move(*ids);
  }
  return provenance;
}

Value metadata_of(const Checkpoint& checkpoint) {
  Value metadata = Value::table({{"format", to_json(format_version)},
                                 {"step", to_json(checkpoint.step)},
                                 {"config", checkpoint.config},
                                 {"spaces", to_json(to_value(checkpoint.spaces))}});
  if (!checkpoint.history.is_null()) metadata.set("history", to_json(checkpoint.history));
  for (const auto& [name, ids] : checkpoint.trained_on.sets)
    metadata.set(name, to_json(Value::Array(ids.begin(), ids.end())));
  return metadata;
}

Checkpoint decode(const ByteSource& bytes, std::string_view name) {
  try {
    TensorFile file = decode_safetensors(bytes);
    const auto field = [&](std::string_view key) {
      return parse_json(file.metadata.at(key).string());
    };
    require_known_format(field("format").integer());
    Checkpoint checkpoint{
        .step = field("step").integer(),
        .config = file.metadata.at("config").string(),
        .spaces = run_spaces_from_value(field("spaces")),
        .tensors = std::move(file.tensors),
        .history = file.metadata.find("history") != nullptr ? field("history") : Value(),
        .trained_on = read_provenance(file.metadata)};
    upgrade_checkpoint(checkpoint, field("format").integer());
    return checkpoint;
  } catch (const Failure& failure) {
    rethrow_for(fmt::format("checkpoint {}", name), failure);
  }
}

template <class Number>
bool is_all_finite(const ByteSource& bytes) {
  bool is_finite = true;
  bytes.for_each_chunk([&](std::string_view chunk) {
    while (!chunk.empty()) is_finite &= std::isfinite(unpack<Number>(chunk));
  });
  return is_finite;
}

}  // namespace

std::string embedded_best(const Checkpoint& checkpoint) {
  std::string bytes;
  Archive::loading_from(checkpoint.tensors).blob(best_tensor, bytes);
  return bytes;
}

std::string encode_checkpoint(const Checkpoint& checkpoint) {
  return encode_safetensors(metadata_of(checkpoint), checkpoint.tensors);
}

void write_checkpoint(File& file, const Checkpoint& checkpoint) {
  write_safetensors(file, metadata_of(checkpoint), checkpoint.tensors);
}

Checkpoint decode_checkpoint(std::string_view bytes, std::string_view name) {
  return decode(ByteSource(std::string(bytes)), name);
}

Checkpoint read_checkpoint(const Path& path) {
  if (std::filesystem::is_regular_file(path)) return decode(open_bytes(path), path.string());
  // A pipe can be read only once. A device may be endless, and its start is enough to refuse it.
  const auto limit = static_cast<std::size_t>(usable_memory_bytes());
  return decode(ByteSource(std::filesystem::is_fifo(path) ? read_file(path, limit)
                                                          : File(path, O_RDONLY).read(0)),
                path.string());
}

void require_finite(const Checkpoint& checkpoint) {
  for (const auto& [name, tensor] : checkpoint.tensors) {
    // A worker's state may be a huge replay, whose numbers were checked as they came.
    if (name.starts_with("workers.")) continue;
    if ((tensor.type == ElementType::f32 && !is_all_finite<float>(tensor.bytes)) ||
        (tensor.type == ElementType::f64 && !is_all_finite<double>(tensor.bytes))) {
      throw Failure(fmt::format("the tensor '{}' is not finite", name));
    }
  }
}

Checkpoint read_sound_checkpoint(const Path& path) {
  Checkpoint checkpoint = read_checkpoint(path);
  try {
    require_finite(checkpoint);
  } catch (const Failure& failure) {
    rethrow_for("checkpoint " + path.string(), failure);
  }
  return checkpoint;
}

}  // namespace rltrain
