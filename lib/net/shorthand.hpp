#pragma once

#include <map>

#include "net/options.hpp"
#include "net/request.hpp"
#include "rl/spaces.hpp"

namespace rltrain {

/// Writes the layers that `hidden` and `memory` stand for. Each function that adds layers returns
/// the name of the last.
class Shorthand {
 public:
  using Keys = std::initializer_list<Value::Member>;

  Shorthand(const NetworkOptions& options, const Spaces& spaces)
      : options_(options), spaces_(spaces) {}

  /// A branch for each part of the observation, which all heads share, then a tower for each head.
  /// The towers of critics also read any state.
  std::vector<NamedLayer> expand(const NetworkRequest& request);

  std::string add(const std::string& name, const std::string& kind, const Value& input,
                  Keys keys = {});
  /// The observation as one vector. The names of its layers start with `prefix`.
  std::string add_features(const std::string& prefix = "");
  /// The layers of `hidden`, as NAME_1 and up. `keys` are laid over each one's own.
  std::string add_hidden(const std::string& name, std::string input, Keys keys = {});
  /// The layer of `memory`, as TOWER_memory, if that is set.
  std::string add_memory(const std::string& tower, const std::string& input);
  /// Says which layer the heads of a tower read.
  void end_tower(const std::string& tower, const std::string& layer) { towers_[tower] = layer; }

 private:
  /// A layer, then `layer_norm` if that is set, and then the activation among its `keys`.
  std::string add_activated(const std::string& name, const std::string& kind,
                            const std::string& input, Value keys);
  std::string add_branches(const std::string& prefix, const std::string& root);
  std::string add_cnn(const std::string& name, const ObservationPart& part);
  std::string add_tower(const std::string& name, const std::string& features, bool reads_action);
  void add_head(const Head& head);

  const NetworkOptions& options_;
  const Spaces& spaces_;
  Value layers_ = Value::table();
  std::map<std::string, std::string> towers_;  // The last layer of each.
};

}  // namespace rltrain
