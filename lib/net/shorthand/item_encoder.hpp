// The shorthand's layers for a set: a small transformer, and a head that scores its items.
#pragma once

#include "net/request.hpp"
#include "net/shorthand/item_sets.hpp"

namespace rltrain {

class ItemEncoder {
 public:
  /// Adds the encoder's layers to `network`. Their names start with `name`.
  ItemEncoder(Shorthand& network, const ItemOptions& options, ItemSet set, std::string name);

  /// The layer that sums the set up as one vector, whatever the items' order.
  const std::string& summary() const { return summary_; }

  /// Adds `head`, which has equally many outputs for each of the action's `choices`. An item's
  /// outputs come from its encoding and from `tower`, and the other choices' from `tower` alone.
  void add_head(const Head& head, const std::string& tower, std::size_t choices) const;

 private:
  std::string per_item(const std::string& name, const std::string& input, std::size_t size,
                       const std::string& activation = "linear", double gain = 1) const;
  std::string normalized(const std::string& name, const std::string& input) const;
  std::string add_embedding() const;
  std::string add_attention(const std::string& name, const std::string& input) const;
  std::string add_summary() const;

  Shorthand& network_;
  ItemSet set_;
  std::string name_;
  std::size_t size_, first_action_;
  std::string encoded_, summary_;
};

}  // namespace rltrain
