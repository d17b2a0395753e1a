// What an algorithm supports. Refusals and the contract test over all algorithms both read this.
#pragma once

#include "net/graph.hpp"
#include "rl/spaces/spaces.hpp"

namespace rltrain {

struct Capabilities {
  enum class Actions { any, one_discrete, bounded_reals };

  Actions actions = Actions::any;
  /// It learns from sequences, so the network may be recurrent.
  bool memory = false;
  /// It trains the heads of [algorithm.auxiliary].
  bool auxiliary_losses = false;
  /// It reads `Sync::targets`, a second copy of the parameters that checkpoints then keep.
  bool target_networks = false;
  /// The outputs that it acts on are a distribution over actions, which beam search needs.
  bool action_probabilities = false;
  /// Real actions reach their bounds through tanh. Otherwise they are clipped to them.
  bool squashes_actions = false;
  /// It learns from a replay buffer. Otherwise it is on-policy, and learns from the latest rollout.
  bool off_policy = false;
  /// It learns only from a dataset.
  bool needs_data = false;
  /// Its critics give distributions over a fixed support, so rewards must be scaled to fit that.
  bool categorical_critic = false;
};

/// Throws KeyError, naming the algorithm `kind`, unless it can act in `spaces`.
void require_supported_actions(const std::string& kind, const Capabilities& capabilities,
                               const Spaces& spaces);

/// Throws KeyError, naming the layer, if the algorithm cannot train `graph`. `is_shorthand` says
/// that the graph came from `network.hidden` and `network.memory`, not from `network.layers`.
void require_supported_layers(const Capabilities& capabilities, const Graph& graph,
                              bool is_shorthand);

}  // namespace rltrain
