// Turns what format 1 stored into format 2, as it is read. Nothing here writes a file: a run is
// stored in the new format when it next saves, by the usual atomic rename. No code outside this
// folder knows of format 1.
#pragma once

#include "store/checkpoint.hpp"

namespace rltrain {

/// `format` is the one in the checkpoint's metadata. Throws Failure if its state is damaged.
void upgrade_checkpoint(Checkpoint& checkpoint, std::int64_t format);

/// For results.json, sweep.json and any other JSON file with a "format".
Value upgrade_document(Value document);

/// For a resolved config. It states no format, so it is known by the keys that it lacks.
Value upgrade_config(Value config);

}  // namespace rltrain
