#pragma once

#include "env/navigation/speaker/options.hpp"
#include "env/navigation/split_data.hpp"

namespace rltrain::navigation {

/// Speaker-v0. `data` must outlive it.
std::unique_ptr<NativeEnvironment> make_speaker_batch(const SplitData& data,
                                                      const SpeakerOptions& options,
                                                      std::size_t num_envs);

}  // namespace rltrain::navigation
