#pragma once

#include "env/native.hpp"

namespace rltrain {

/// Plays `native`, and has Gymnasium's environment `id` draw each of its states. That is made with
/// the keyword `arguments`, and then given those of `constants` that are its attributes.
VideoRecorder record_with_renderer(std::unique_ptr<NativeEnvironment> native, const std::string& id,
                                   const Value& arguments, const Value& constants, double timeout);

}  // namespace rltrain
