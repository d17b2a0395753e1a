#pragma once

#include <map>

#include "net/options.hpp"
#include "net/request.hpp"
#include "net/shorthand/item_encoder.hpp"
#include "rl/spaces/spaces.hpp"

namespace rltrain {

/// Expands `network.hidden`, `network.items`, `network.blocks` and `network.memory` into layers.
/// Each function that adds layers returns the name of the last layer.
class Shorthand {
 public:
  using Keys = std::initializer_list<Value::Member>;

  Shorthand(const NetworkOptions& options, const Spaces& spaces)
      : options_(options),
        spaces_(spaces),
        sets_(find_item_sets(options.items, spaces)),
        chosen_set_(find_chosen_set(options.items, spaces, sets_)) {}

  /// Adds a branch for each part of the observation, which all heads share, then a tower for each
  /// head, or with `network.shared` one for all heads that read only the observation. Critics'
  /// towers also read any privileged parts.
  std::vector<NamedLayer> expand(const NetworkRequest& request);

  std::string add(const std::string& name, const std::string& kind, const Value& input,
                  Keys keys = {});
  /// Adds layers that turn the observation into one vector. Their names start with `prefix`.
  std::string add_features(const std::string& prefix = "");
  /// Joins any privileged parts to `features`, for critics.
  std::string add_privileged(const std::string& features);
  /// Adds the layers of `hidden`, as NAME_1, NAME_2 and so on, and then any residual blocks. `keys`
  /// override the keys of each layer of `hidden`.
  std::string add_hidden(const std::string& name, std::string input, Keys keys = {},
                         bool is_critic = false);
  /// Adds the recurrent layers, as TOWER_memory, TOWER_memory_2 and so on, if `network.memory` is
  /// set.
  std::string add_memory(const std::string& tower, const std::string& input);
  /// Records `layer` as the layer that the tower's heads read.
  void end_tower(const std::string& tower, const std::string& layer) { towers_[tower] = layer; }

 private:
  /// Adds a layer, then `layer_norm` if that is set, and then the activation named in `keys`.
  std::string add_activated(const std::string& name, const std::string& kind,
                            const std::string& input, Value keys);
  std::string add_branches(const std::string& prefix, const std::string& root);
  /// Whether a set's encoder reads the part, or its scores stand in for it.
  bool belongs_to_set(const ObservationPart& part) const;
  /// The width of a dense layer, normalised or not. Null for anything else.
  Value width_of(const std::string& name) const;
  /// `input` if it is `size` wide, and otherwise a new linear layer of that size above it.
  std::string with_width(const std::string& name, const std::string& input, std::size_t size);
  /// `size`, or else the last width in `hidden`, or else 64.
  std::size_t size_or_default(std::optional<std::size_t> size) const;
  std::string add_blocks(const std::string& tower, const std::string& input, bool is_critic);
  /// Each of these adds a block's residual branch.
  std::string add_layer_norm_branch(const std::string& block, const std::string& input,
                                    std::size_t size);
  std::string add_batch_norm_branch(const std::string& block, const std::string& input,
                                    std::size_t size);
  const std::string& activation_name() const;
  bool convolves(const ObservationPart& part) const;
  std::string add_cnn(const std::string& name, const ObservationPart& part);
  std::string add_tower(const std::string& name, const std::string& features, bool reads_action);
  void add_head(const Head& head, bool is_first);

  const NetworkOptions& options_;
  const Spaces& spaces_;
  std::vector<ItemSet> sets_;
  std::optional<std::size_t> chosen_set_;
  std::optional<ItemEncoder> chosen_encoder_;
  Value layers_ = Value::table();
  std::map<std::string, std::string> towers_;  // Each tower's last layer.
};

}  // namespace rltrain
