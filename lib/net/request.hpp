// What an algorithm asks of a network.
#pragma once

#include <vector>

#include "base/text/strings.hpp"

namespace rltrain {

/// An output: the layer of this name.
struct Head {
  std::string name;
  std::size_t width;
  double gain;
  /// For the shorthand: the head whose tower this one sits on, if not its own.
  std::string tower{};
  /// It judges an action, which is the input "action".
  bool reads_action = false;
};

/// A learned vector that belongs to no layer, such as a policy's log standard deviation.
struct FreeParameter {
  std::string name;
  std::size_t size;
  float initial;
};

/// A parameter group: all that these heads need and no earlier group has.
struct GroupRequest {
  std::string name;
  Names heads;
  std::vector<FreeParameter> free{};
};

struct NetworkRequest {
  std::vector<Head> heads;
  std::vector<GroupRequest> groups;
  /// The heads that choosing an action needs. The first is enough for the greedy one.
  Names acting;
};

}  // namespace rltrain
