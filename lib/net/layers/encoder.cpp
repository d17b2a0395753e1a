// A sequence encoder: a bidirectional LSTM along a sentence's embedded tokens, or along items that
// are vectors already. Both are called words here. Padding is token 0, or an item whose mask is 0:
// it leaves the LSTM's state unchanged, and its own output is zero.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <numeric>
#include <optional>
#include <utility>

#include "net/export/c_layer.hpp"
#include "net/export/onnx_layer.hpp"
#include "net/fused/engine.hpp"
#include "net/fused/node.hpp"
#include "net/layer_options.hpp"
#include "net/layers/recurrent.hpp"
#include "net/layers/table.hpp"

namespace rltrain {
namespace {

using namespace fused;
using namespace onnx_data;

constexpr std::size_t directions = 2;

struct EncoderOptions final : LayerOptions {
  void declare_keys(Fields& fields) override {
    fields.add({.key = "input",
                .type = "string or list of strings",
                .help = "Tokens; or [items, mask]: a sequence of vectors, and an observation part "
                        "whose zeros mark padding",
                .read =
                    [this](const Setting& setting) {
                      if (!setting.value.is_array()) return decode(setting, inputs.emplace_back());
                      decode(setting, inputs);
                      if (inputs.size() != 2) setting.refuse("one name, or [items, mask]");
                    },
                .write =
                    [this] {
                      return inputs.size() > 1 ? encode(inputs)
                             : inputs.empty()  ? Value()
                                               : Value(inputs[0]);
                    },
                .is_required = true});
    fields.add("size", size, "The number of units in each direction").at_least(1);
    fields.add("embedding", embedding, "The dimension of the token embedding; unset: `size`")
        .at_least(1);
    declare_learning(fields);
  }

  InputSpec::Form input_form(std::size_t position) const override {
    if (inputs.size() == 1) return InputSpec::Form::indices;
    return position == 0 ? InputSpec::Form::items : InputSpec::Form::mask;
  }

  void build(const BuildContext& context, Layer& layer) const override {
    const std::size_t word_width =
        inputs.size() == 1 ? build_for_tokens(context, layer) : build_for_items(context, layer);
    const std::size_t units = context.required_size();
    layer.shape.push_back(directions * units);
    for (const char* suffix : {"_l0", "_l0_reverse"})
      add_cell_parameters(layer, suffix, 4 * units, word_width, units);
  }

  std::optional<std::size_t> embedding;

 private:
  /// Sets the layer's shape to the token sequence's shape, and returns the embedding's width.
  std::size_t build_for_tokens(const BuildContext& context, Layer& layer) const {
    const std::size_t tokens = context.required_choices();
    const std::size_t width = embedding.value_or(context.required_size());
    layer.shape = context.inputs[0]->shape;
    add_lookup_table(layer, "embedding", tokens, width);
    return width;
  }

  /// Sets the layer's shape to the number of items, and returns an item's width.
  std::size_t build_for_items(const BuildContext& context, Layer& layer) const {
    if (embedding) context.refuse("embedding", "has no use for an embedding: it reads vectors");
    if (!context.reads_only_observations) {
      context.refuse("input", "passes no gradient to its items, so they must not be learned",
                     "give it a part of the observation, or a dropout layer over one");
    }
    const Layer& items = context.required_items(0);
    context.require_mask(1, {items.shape[0]});
    layer.shape = {items.shape[0]};
    return items.width() / items.shape[0];
  }
};

bool reads_tokens(const Layer& encoder) { return encoder.inputs.size() == 1; }
/// The index of the first of a direction's four parameters.
std::size_t first_parameter(const Layer& encoder, std::size_t direction) {
  return (reads_tokens(encoder) ? 1 : 0) + 4 * direction;
}

/// The encoder as a nested graph. Each direction has an input of `input_width`, an embedding if the
/// input is a token, and an LSTM.
Graph inner_graph(const Layer& encoder, std::size_t input_width, Precision precision) {
  const auto& parameters = encoder.parameters;
  const std::size_t units = encoder.shape.back() / directions;
  Graph graph{.layers = {}, .outputs = {}, .state_width = 2 * units, .precision = precision};
  for (std::size_t direction = 0; direction < directions; ++direction) {
    graph.layers.push_back(
        {.name = "input", .kind = &input_kind, .shape = {input_width}, .settings = InputSpec()});
    if (reads_tokens(encoder)) {
      graph.layers.push_back({.name = "word",
                              .kind = &layer_kind("embedding"),
                              .inputs = {graph.layers.size() - 1},
                              .shape = {parameters[0].shape[1]},
                              .parameters = {parameters[0]}});
    }
    const auto cell = std::span(parameters).subspan(first_parameter(encoder, direction), 4);
    graph.layers.push_back({.name = "lstm",
                            .kind = &layer_kind("lstm"),
                            .inputs = {graph.layers.size() - 1},
                            .shape = {units},
                            .parameters = {cell.begin(), cell.end()},
                            .state = {0, 2 * units}});
    graph.outputs.push_back(graph.layers.size() - 1);
  }
  return graph;
}

/// The distinct sentences of one batch, sorted for look-up by content. A sentence is one row of
/// each of the encoder's inputs, concatenated.
class SentenceIndex {
 public:
  void clear() { order_.clear(); }

  /// Adds the sentence of batch row `row`, if it is new. Returns the first row with that sentence.
  std::size_t add(std::span<const float> sentence, std::size_t row) {
    const auto place = place_of(sentence);
    if (place != order_.end() && compare(*place, sentence) == 0) return place->row;
    const std::size_t index = order_.size();
    std::ranges::copy(sentence, sentences_.reshape(index + 1, sentence.size()).row(index).begin());
    order_.insert(place, {index, row});
    return row;
  }

  /// The first row that has this sentence.
  std::optional<std::size_t> find(std::span<const float> sentence) const {
    const auto place = place_of(sentence);
    if (place == order_.end() || compare(*place, sentence) != 0) return std::nullopt;
    return place->row;
  }

  MatrixBuffer encodings;  // For each row of the batch.

 private:
  struct Entry {
    std::size_t index;  // In `sentences_`.
    std::size_t row;
  };

  int compare(const Entry& entry, std::span<const float> sentence) const {
    return std::memcmp(sentences_.view().row(entry.index).data(), sentence.data(),
                       sentence.size_bytes());
  }
  std::vector<Entry>::const_iterator place_of(std::span<const float> sentence) const {
    return std::ranges::partition_point(
        order_, [&](const Entry& entry) { return compare(entry, sentence) < 0; });
  }

  MatrixBuffer sentences_;
  std::vector<Entry> order_;
};

/// Runs an inner engine whose steps are a sentence's words. Each distinct sentence is encoded once,
/// and the next batch reuses the encoding unless the parameters change. So an episode encodes its
/// instruction only at its first step.
class EncoderNode final : public Node {
 public:
  EncoderNode(const Layer& layer, const NodeContext& context)
      : Node(layer, context),
        units_(layer.shape.back() / directions),
        length_(width_ / layer.shape.back()),
        input_width_(context.graph.layers[layer.inputs[0]].width() / length_),
        inner_(make_fused_engine(inner_graph(layer, input_width_, context.graph.precision),
                                 context.kernels)) {}

  void prepare() override {
    std::swap(current_, previous_);
    if (std::exchange(version_, context_.parameters.version) != context_.parameters.version)
      previous_.clear();
    value = current_.encodings.reshape(context_.rows, width_);
  }

  void forward(const StepRange&) override {
    const Matrix encodings = current_.encodings.view();
    current_.clear();
    first_rows_.clear();
    rows_to_encode_.clear();
    has_reused_ = false;
    for (std::size_t row = 0; row < context_.rows; ++row) {
      const std::span<const float> sentence = sentence_at(row);
      if (first_rows_.emplace_back(current_.add(sentence, row)) != row) continue;
      if (const auto known = previous_.find(sentence)) {
        std::ranges::copy(previous_.encodings.view().row(*known), encodings.row(row).begin());
        has_reused_ = true;
      } else {
        std::ranges::fill(encodings.row(row), 0.0F);
        rows_to_encode_.push_back(row);
      }
    }
    if (!rows_to_encode_.empty()) {
      const std::span<const ConstMatrix> outputs = encode();
      for_each_word([&](std::size_t direction, std::size_t inner_row, const Word& word) {
        std::ranges::copy(outputs[direction].row(inner_row),
                          encoding_of(encodings, word, direction));
      });
    }
    for (std::size_t row = 0; row < context_.rows; ++row) {
      if (first_rows_[row] != row)
        std::ranges::copy(encodings.row(first_rows_[row]), encodings.row(row).begin());
    }
  }

  void write_parameter_gradient(std::span<float> gradients) override {
    const Matrix output_gradient = gradient.view();
    const bool must_encode = has_reused_ || rows_to_encode_.empty();
    rows_to_encode_.clear();
    for (std::size_t row = 0; row < context_.rows; ++row) {
      if (first_rows_[row] == row) rows_to_encode_.push_back(row);
      if (first_rows_[row] != row)
        kernels_.add_scaled(1, output_gradient.row(row).data(),
                            output_gradient.row(first_rows_[row]));
    }
    // The inner engine can differentiate only sentences that its latest `forward` saw.
    if (must_encode) encode();
    const std::array<Matrix, directions> output_gradients{
        output_gradients_[0].reshape(words_.size(), units_),
        output_gradients_[1].reshape(words_.size(), units_)};
    for_each_word([&](std::size_t direction, std::size_t inner_row, const Word& word) {
      std::copy_n(encoding_of(output_gradient, word, direction), units_,
                  output_gradients[direction].row(inner_row).data());
    });
    inner_->backward_to(
        std::array<ConstMatrix, directions>{output_gradients[0], output_gradients[1]}, gradients,
        {});
  }

 private:
  struct Word {
    std::size_t row, position;
  };

  std::span<const float> sentence_at(std::size_t row) {
    if (inputs.size() == 1) return inputs[0]->value.row(row);
    joined_.clear();
    for (const Node* input : inputs)
      joined_.insert(joined_.end(), input->value.row(row).begin(), input->value.row(row).end());
    return joined_;
  }

  float* encoding_of(Matrix rows, const Word& word, std::size_t direction) const {
    return rows.row(word.row).data() + (word.position * directions + direction) * units_;
  }

  /// Runs the inner engine on the sentences of `rows_to_encode_`.
  std::span<const ConstMatrix> encode() {
    pack();
    const std::array<Matrix, directions> packed{packed_[0].reshape(words_.size(), input_width_),
                                                packed_[1].reshape(words_.size(), input_width_)};
    for_each_word([&](std::size_t direction, std::size_t inner_row, const Word& word) {
      const Range columns{word.position * input_width_, input_width_};
      copy_row(columns.of(inputs[0]->value.row(word.row)), packed[direction].row(inner_row).data());
    });
    starts_.assign(words_.size(), 0);
    std::fill_n(starts_.begin(), steps_.front().size, 1);
    return inner_->forward(context_.parameters,
                           std::array<ConstMatrix, directions>{packed[0], packed[1]},
                           {.steps = steps_, .starts = starts_}, {}, false);
  }

  /// Drops the padding, and orders the words as a PackedSequence: longest sentence first.
  void pack() {
    words_.clear();
    sentences_.clear();
    for (const std::size_t row : rows_to_encode_) {
      const std::size_t first = words_.size();
      for (std::size_t position = 0; position < length_; ++position) {
        if (inputs.back()->value.row(row)[position] != 0) words_.push_back({row, position});
      }
      if (words_.size() > first) sentences_.push_back({first, words_.size() - first});
    }
    std::ranges::sort(sentences_, std::greater(),
                      [](Range sentence) { return std::pair(sentence.size, sentence.offset); });
    steps_.clear();
    for (std::size_t rows = 0; steps_.empty() || rows < words_.size(); rows = steps_.back().end()) {
      const auto active = std::ranges::count_if(
          sentences_, [this](Range sentence) { return sentence.size > steps_.size(); });
      steps_.push_back({rows, static_cast<std::size_t>(active)});
    }
  }

  /// Calls visit(direction, row of the inner engine, word) for every word, in both directions.
  template <class Visit>
  void for_each_word(Visit visit) const {
    for (std::size_t i = 0; i < sentences_.size(); ++i) {
      const Range sentence = sentences_[i];
      for (std::size_t t = 0; t < sentence.size; ++t) {
        visit(0, steps_[t].offset + i, words_[sentence.offset + t]);
        visit(1, steps_[t].offset + i, words_[sentence.end() - 1 - t]);
      }
    }
  }

  std::size_t units_, length_, input_width_;
  std::unique_ptr<HostEngine> inner_;

  SentenceIndex current_, previous_;
  Floats joined_;
  std::uint64_t version_ = 0;
  std::vector<std::size_t> first_rows_;      // Each row's first row with the same sentence.
  std::vector<std::size_t> rows_to_encode_;  // The inner engine's input.
  bool has_reused_ = false;                  // Some encoding came from `previous_`.

  std::vector<Word> words_;
  std::vector<Range> sentences_, steps_;
  std::vector<std::uint8_t> starts_;
  std::array<MatrixBuffer, directions> packed_, output_gradients_;
};

/// The steps are unrolled, because ONNX's own LSTM skips padding only at a sentence's end.
std::string export_encoder(const OnnxLayer& onnx) {
  OnnxBuilder& builder = onnx.builder;
  const Layer& layer = onnx.layer;
  const std::string& mask = onnx.inputs.back();
  const std::size_t units = layer.shape.back() / directions;
  const std::size_t length = layer.width() / layer.shape.back();
  const std::size_t width = layer.parameters[first_parameter(layer, 0)].shape[1];
  const auto word_at = [&](std::size_t t) {
    if (!reads_tokens(layer)) return builder.columns(onnx.inputs[0], {t * width, width});
    const std::string token = builder.columns(onnx.inputs[0], {t, 1});
    return builder.reshape(builder.op("Gather", {onnx.parameter(0), token}), {width});
  };
  const std::string zeros =
      builder.op("Mul", {builder.cast(builder.columns(mask, {0, 1}), Type::float32),
                         builder.floats(Floats(2 * units))});
  Names outputs(directions * length);
  for (std::size_t direction = 0; direction < directions; ++direction) {
    std::string state = zeros;
    for (std::size_t i = 0; i < length; ++i) {
      const std::size_t t = direction == 0 ? i : length - 1 - i;
      const std::string is_padding = builder.is_zero(builder.columns(mask, {t, 1}));
      const std::string next =
          export_lstm_step(onnx, first_parameter(layer, direction), word_at(t), state);
      state = builder.op("Where", {is_padding, state, next});
      outputs[directions * t + direction] =
          builder.columns(builder.op("Where", {is_padding, zeros, state}), {0, units});
    }
  }
  return builder.concat(outputs);
}

void write_encoder(const CLayer& c) {
  CWriter& writer = c.writer;
  const Layer& layer = c.layer;
  const std::size_t units = layer.shape.back() / directions;
  const std::size_t length = layer.width() / layer.shape.back();
  const std::size_t width = layer.parameters[first_parameter(layer, 0)].shape[1];
  const std::string word = reads_tokens(layer) ? fmt::format("{} + (long)({})[t] * {}",
                                                             c.parameter(0), c.inputs[0], width)
                                               : fmt::format("{} + t * {}", c.inputs[0], width);
  const std::string state = c.temporary(2 * units);
  writer.call(c_zero, layer.width(), c.output);
  for (std::size_t direction = 0; direction < directions; ++direction) {
    writer.call(c_zero, 2 * units, state);
    writer.open_block(direction == 0 ? fmt::format("for (long t = 0; t < {}; ++t)", length)
                                     : fmt::format("for (long t = {}; t >= 0; --t)", length - 1));
    writer.statement(fmt::format("if (({})[t] == 0.0f) continue;", c.inputs.back()));
    write_lstm_step(c, first_parameter(layer, direction), word, state);
    writer.call(c_copy, state, units,
                fmt::format("{} + t * {}", c_offset(c.output, direction * units), 2 * units));
    writer.close_block();
  }
}

}  // namespace

extern const LayerKind encoder_layer{
    .name = "encoder",
    .help = "A bidirectional LSTM along embedded tokens, of which 0 is padding, or along vectors",
    .make_options = make_layer_options<EncoderOptions>,
    .make_node = make_node<EncoderNode>,
    .export_onnx = export_encoder,
    .export_c = write_encoder,
};

}  // namespace rltrain
