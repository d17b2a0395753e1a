// What an algorithm asks of a network.
#pragma once

#include <functional>
#include <vector>

#include "base/text/strings.hpp"
#include "base/value.hpp"

namespace rltrain {

class Shorthand;

/// An output of the network. It is the layer with this name.
struct Head {
  std::string name;
  std::size_t width;
  double gain;  // The default scale of its orthogonal initial weights.
  /// With `network.hidden`: the head whose hidden layers this head shares. Empty: a separate tower.
  std::string tower{};
  /// The head is a critic of the input "action".
  bool reads_action = false;
  /// No algorithm reads the head, so it may depend on anything.
  bool is_auxiliary = false;
};

/// A learned vector that belongs to no layer, such as a policy's log standard deviation.
struct FreeParameter {
  std::string name;
  std::size_t size;
  float initial;
};

/// A parameter group. It takes the parameters that its heads need and no earlier group has taken.
/// The first group also takes the parameters that no group's heads need.
struct GroupRequest {
  std::string name;
  Names heads;
  std::vector<FreeParameter> free{};
};

/// A layer without parameters that the algorithm adds above its heads. Its name has a dot, which no
/// layer of the user's can have.
struct Readout {
  std::string name;
  Value layer;  // As in [network.layers].
};

struct NetworkRequest {
  /// For one discrete action, the first head has equally many outputs for each choice.
  std::vector<Head> heads;
  std::vector<GroupRequest> groups;
  /// The heads or readouts needed to choose an action. The first is enough for the greedy action.
  Names acting;
  /// The layers that these heads need are frozen, and each gets an online copy that learns in its
  /// place. The algorithm decides when to copy the online weights back: see net/online_copy.hpp.
  Names lagging{};
  std::vector<Readout> readouts{};
  /// With `network.hidden`: adds layers in place of the usual tower for each head.
  std::function<void(Shorthand&)> add_layers{};
};

/// The name of a lagging layer's online copy.
inline std::string online_name(const std::string& layer) { return layer + ".online"; }

}  // namespace rltrain
