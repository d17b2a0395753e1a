#pragma once

#include "train/setup/plan.hpp"

namespace rltrain {

/// If the config has [back_translation], loads its speaker into the plan. The first time, this
/// writes the speaker's checksum into the config; afterwards it refuses any other speaker. Throws
/// UsageError.
void attach_speaker(Plan& plan);

}  // namespace rltrain
