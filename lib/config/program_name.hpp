#pragma once

#include "base/os/file.hpp"
#include "config/codec.hpp"

namespace rltrain {

/// A bare name is left for PATH to resolve. A name with a '/' is a path, relative to its config
/// file.
inline std::string decode_program_name(const Setting& setting) {
  std::string name;
  decode(setting, name);
  if (name.find('/') == std::string::npos) return name;
  Path path;
  decode(setting, path);
  return path;
}

}  // namespace rltrain
