#include "net/layers/table.hpp"

#include <algorithm>
#include <array>

#include "base/error.hpp"
#include "net/fused/node.hpp"

namespace rltrain {

extern const LayerKind dense_layer, conv2d_layer, layer_norm_layer, l1_norm_layer, embedding_layer,
    gru_layer, mingru_layer, lstm_layer, previous_layer, flatten_layer, concat_layer, add_layer,
    dropout_layer, encoder_layer, attention_layer, scores_layer, dueling_layer,
    categorical_mean_layer, self_attention_layer, pool_layer, mask_layer, batch_norm_layer,
    positions_layer, torch_layer;

std::span<const LayerKind* const> layer_table() {
  static constexpr std::array table{
      &dense_layer,
      &conv2d_layer,
      &layer_norm_layer,
      &batch_norm_layer,
      &l1_norm_layer,
      &embedding_layer,
      &gru_layer,
      &mingru_layer,
      &lstm_layer,
      &previous_layer,
      &flatten_layer,
      &concat_layer,
      &add_layer,
      &dropout_layer,
      &encoder_layer,
      &attention_layer,
      &scores_layer,
      &self_attention_layer,
      &pool_layer,
      &mask_layer,
      &positions_layer,
      &dueling_layer,
      &categorical_mean_layer,
      &torch_layer,
  };
  return table;
}

const LayerKind input_kind{
    .name = "input", .make_node = fused::make_node<fused::Node>, .is_input = true};

const LayerKind& layer_kind(std::string_view name) {
  const auto table = layer_table();
  const auto found = std::ranges::find(table, name, &LayerKind::name);
  check(found != table.end(), "a layer kind that is in the table");
  return **found;
}

const Family& layer_kinds() {
  static const Family family = [] {
    Family result;
    for (const LayerKind* kind : layer_table())
      result.kinds.push_back(
          {std::string(kind->name), std::string(kind->help), kind->make_options});
    return result;
  }();
  return family;
}

}  // namespace rltrain
