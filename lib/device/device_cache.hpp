#pragma once

#include <map>
#include <memory>
#include <string>

namespace rltrain {

class DeviceBuffer;

/// What each input layer made of one set of observations, by the layer's name. Networks on a device
/// fill it, so that each goes over once. Its owner clears it whenever the observations change.
using DeviceCache = std::map<std::string, std::shared_ptr<DeviceBuffer>, std::less<>>;

}  // namespace rltrain
