// The parts of a resumable checkpoint that format 2 stores differently. `config` is the
// checkpoint's own, as format 1 wrote it.
#pragma once

#include "base/text/strings.hpp"
#include "store/checkpoint.hpp"

namespace rltrain::format_1 {

/// The totals since the last logging point were one tensor, in the order of their declaration.
void name_metrics(Checkpoint& checkpoint, const Value& config);

/// One agent and several had a runner each.
void upgrade_runners(Checkpoint& checkpoint, const Value& config);

/// Hindsight was a sampler, and the earliest replays held whole stacks of frames.
void upgrade_replays(Checkpoint& checkpoint, const Value& config);

/// What comes before `suffix`, for each tensor of a worker whose name ends with it.
inline Names scopes_of(const Checkpoint& checkpoint, std::string_view suffix) {
  Names scopes;
  for (const auto& [name, tensor] : checkpoint.tensors) {
    if (name.starts_with("workers.") && name.ends_with(suffix))
      scopes.push_back(name.substr(0, name.size() - suffix.size()));
  }
  return scopes;
}

/// The config's value at `key`, or null.
inline Value setting(const Value& config, std::string_view key) {
  const Value* value = config.find_path(key);
  return value != nullptr ? *value : Value();
}

}  // namespace rltrain::format_1
