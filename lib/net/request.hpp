// What an algorithm asks of a network.
#pragma once

#include <vector>

#include "base/text/strings.hpp"

namespace rltrain {

/// An output of the network. It is the layer with this name.
struct Head {
  std::string name;
  std::size_t width;
  double gain;  // The default scale of its orthogonal initial weights.
  /// With `network.hidden`: the head whose hidden layers this one shares. Empty: it has its own.
  std::string tower{};
  /// The head is a critic of the input "action".
  bool reads_action = false;
};

/// A learned vector that belongs to no layer, such as a policy's log standard deviation.
struct FreeParameter {
  std::string name;
  std::size_t size;
  float initial;
};

/// A parameter group. It takes the parameters that its heads need and no earlier group has taken.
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
