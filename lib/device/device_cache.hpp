#pragma once

#include <map>
#include <memory>
#include <string>

namespace rltrain {

class DeviceBuffer;

/// Each input layer's encoding of one set of observations, keyed by the layer's name. Networks on a
/// device fill the cache, so that each encoding is uploaded once. Its owner clears it whenever the
/// observations change.
using DeviceCache = std::map<std::string, std::shared_ptr<DeviceBuffer>, std::less<>>;

}  // namespace rltrain
