#pragma once

#include "env/native.hpp"

namespace rltrain {

/// Records a video of `native` by having Gymnasium's environment `id` render each of its states.
/// The renderer is made with the keyword `arguments`, and any of `constants` that it has as
/// attributes are then set on it.
std::unique_ptr<Environment> record_with_renderer(std::unique_ptr<NativeEnvironment> native,
                                                  const std::string& id, const Value& arguments,
                                                  const Value& constants,
                                                  const EnvRequest& request);

}  // namespace rltrain
