#include "algo/capabilities.hpp"

#include <fmt/format.h>

#include "config/key_error.hpp"

namespace rltrain {

void require_supported_actions(const std::string& kind, const Capabilities& capabilities,
                               const Spaces& spaces) {
  using Actions = Capabilities::Actions;
  const auto refuse = [&](std::string_view need, std::string remedy) {
    throw KeyError(
        "algorithm.kind",
        fmt::format("{} needs {}; this environment has {}", kind, need, describe(spaces)),
        std::move(remedy));
  };

  if (capabilities.actions == Actions::one_discrete &&
      (spaces.action.size() != 1 || !spaces.action[0].is_discrete())) {
    refuse("one discrete action", "use sac or td3 for reals, or ppo for any action");
  }
  if (capabilities.actions != Actions::bounded_reals) return;

  std::size_t dimension = 0;
  for (const ActionPart& part : spaces.action) {
    if (part.is_discrete())
      refuse("actions that are all reals", "use dqn for one choice, or ppo for any action");
    for (std::size_t i = 0; i < part.width(); ++i, ++dimension) {
      if (part.is_bounded(i)) continue;
      refuse(fmt::format("bounded actions, but dimension {} is not", dimension),
             "give the action space real bounds, or use ppo");
    }
  }
}

void require_supported_layers(const Capabilities& capabilities, const Graph& graph,
                              bool is_shorthand) {
  const std::vector<bool> reads_action = graph.downstream(
      graph.mark([](const Layer& layer) { return layer.is_input(InputSpec::Form::action); }));
  for (std::size_t i = 0; i < graph.layers.size(); ++i) {
    const Layer& layer = graph.layers[i];
    if (layer.state.size == 0) continue;
    const auto refuse = [&](std::string_view reason, std::string remedy) {
      throw KeyError(is_shorthand ? "network.memory" : "network.layers." + layer.name,
                     fmt::format("layer '{}' has memory, {}", layer.name, reason),
                     std::move(remedy));
    };
    if (!capabilities.memory)
      refuse("but this algorithm learns from single steps",
             "use env.frame_stack, or another algorithm");
    // A critic evaluates actions that were never taken, which must not enter the recurrent state.
    if (reads_action[i])
      refuse("so it cannot depend on 'action'", "concat \"action\" with its output");
  }
}

}  // namespace rltrain
