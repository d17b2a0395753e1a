// A sentence encoder: an embedding and a bidirectional LSTM along the tokens. Token 0 is padding,
// which leaves the LSTM's state unchanged and whose own output is zero.
#include <algorithm>
#include <array>
#include <cstring>
#include <numeric>
#include <optional>
#include <utility>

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
    declare_input(fields);
    fields.add("size", size, "The number of units in each direction").at_least(1);
    fields.add("embedding", embedding, "The length of each token's vector; unset: `size`")
        .at_least(1);
    declare_learning(fields);
  }

  InputSpec::Form input_form(std::size_t) const override { return InputSpec::Form::indices; }

  void build(const BuildContext& context, Layer& layer) const override {
    const std::size_t tokens = context.required_choices();
    const std::size_t units = context.required_size();
    layer.shape = context.inputs[0]->shape;
    layer.shape.push_back(2 * units);
    add_lookup_table(layer, "embedding", tokens, embedding.value_or(units));
    for (const char* suffix : {"_l0", "_l0_reverse"})
      add_cell_parameters(layer, suffix, 4 * units, embedding.value_or(units), units);
  }

  std::optional<std::size_t> embedding;
};

/// The encoder as a graph of its own, with a token, an embedding and an LSTM for each direction.
Graph inner_graph(const Layer& encoder) {
  const auto& parameters = encoder.parameters;
  const std::size_t units = encoder.shape.back() / directions;
  Graph graph{.layers = {}, .outputs = {}, .state_width = 2 * units};
  for (auto cell = parameters.begin() + 1; cell != parameters.end(); cell += 4) {
    const std::size_t first = graph.layers.size();
    graph.layers.push_back({.name = "token",
                            .kind = &input_kind,
                            .shape = {1},
                            .settings = InputSpec{InputSpec::Form::indices}});
    graph.layers.push_back({.name = "word",
                            .kind = &layer_kind("embedding"),
                            .inputs = {first},
                            .shape = {parameters[0].shape[1]},
                            .parameters = {parameters[0]}});
    graph.layers.push_back({.name = "lstm",
                            .kind = &layer_kind("lstm"),
                            .inputs = {first + 1},
                            .shape = {units},
                            .parameters = {cell, cell + 4},
                            .state = {0, 2 * units}});
    graph.outputs.push_back(first + 2);
  }
  return graph;
}

/// The sentences of one batch, sorted so that a row can be found by its tokens.
class SentenceIndex {
 public:
  void assign(ConstMatrix rows) {
    std::ranges::copy(rows.flat(), tokens_.reshape(rows.rows, rows.columns).data);
    order_.resize(rows.rows);
    std::iota(order_.begin(), order_.end(), 0);
    std::ranges::sort(order_, [this](std::size_t a, std::size_t b) {
      return std::pair(compare(a, tokens(b)), a) < std::pair(0, b);
    });
  }
  void clear() { order_.clear(); }

  std::span<const float> tokens(std::size_t row) const { return tokens_.view().row(row); }

  /// The first row that has this sentence.
  std::optional<std::size_t> find(std::span<const float> sentence) const {
    const auto found = std::ranges::partition_point(
        order_, [&](std::size_t row) { return compare(row, sentence) < 0; });
    if (found == order_.end() || compare(*found, sentence) != 0) return std::nullopt;
    return *found;
  }

  MatrixBuffer encodings;

 private:
  int compare(std::size_t row, std::span<const float> sentence) const {
    return std::memcmp(tokens(row).data(), sentence.data(), sentence.size_bytes());
  }

  MatrixBuffer tokens_;
  std::vector<std::size_t> order_;
};

/// Runs an inner engine whose steps are a sentence's words. Each distinct sentence is encoded once,
/// and reused by the next batch unless the parameters change, so that an episode pays for its
/// instruction only at its first step.
class EncoderNode final : public Node {
 public:
  EncoderNode(const Layer& layer, const NodeContext& context)
      : Node(layer, context),
        units_(layer.shape.back() / directions),
        inner_(make_fused_engine(inner_graph(layer), context.kernels)) {}

  void prepare() override {
    std::swap(current_, previous_);
    if (std::exchange(version_, context_.parameters.version) != context_.parameters.version)
      previous_.clear();
    value = current_.encodings.reshape(context_.rows, width_);
  }

  void forward(const StepRange&) override {
    const Matrix encodings = current_.encodings.view();
    current_.assign(inputs[0]->value);
    first_rows_.clear();
    rows_to_encode_.clear();
    has_reused_ = false;
    for (std::size_t row = 0; row < context_.rows; ++row) {
      if (first_rows_.emplace_back(*current_.find(current_.tokens(row))) != row) continue;
      if (const auto known = previous_.find(current_.tokens(row))) {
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
    const Matrix own_gradient = gradient.view();
    const bool must_encode = has_reused_ || rows_to_encode_.empty();
    rows_to_encode_.clear();
    for (std::size_t row = 0; row < context_.rows; ++row) {
      if (first_rows_[row] == row) rows_to_encode_.push_back(row);
      if (first_rows_[row] != row)
        kernels_.add_scaled(1, own_gradient.row(row).data(), own_gradient.row(first_rows_[row]));
    }
    // The inner engine can differentiate only sentences that its latest `forward` saw.
    if (must_encode) encode();
    const std::array<Matrix, directions> output_gradients{
        output_gradients_[0].reshape(words_.size(), units_),
        output_gradients_[1].reshape(words_.size(), units_)};
    for_each_word([&](std::size_t direction, std::size_t inner_row, const Word& word) {
      std::copy_n(encoding_of(own_gradient, word, direction), units_,
                  output_gradients[direction].row(inner_row).data());
    });
    inner_->backward(std::array<ConstMatrix, directions>{output_gradients[0], output_gradients[1]},
                     {.parameters = gradients});
  }

 private:
  struct Word {
    std::size_t row, position;
  };

  float* encoding_of(Matrix rows, const Word& word, std::size_t direction) const {
    return rows.row(word.row).data() + (word.position * directions + direction) * units_;
  }

  /// Runs the inner engine on the sentences of `rows_to_encode_`.
  std::span<const ConstMatrix> encode() {
    pack();
    const std::array<Matrix, directions> tokens{tokens_[0].reshape(words_.size(), 1),
                                                tokens_[1].reshape(words_.size(), 1)};
    for_each_word([&](std::size_t direction, std::size_t inner_row, const Word& word) {
      tokens[direction].data[inner_row] = current_.tokens(word.row)[word.position];
    });
    starts_.assign(words_.size(), 0);
    std::fill_n(starts_.begin(), steps_.front().size, 1);
    return inner_->forward(context_.parameters,
                           std::array<ConstMatrix, directions>{tokens[0], tokens[1]},
                           {.steps = steps_, .starts = starts_});
  }

  /// Drops the padding, and orders the words as a PackedSequence: longest sentence first.
  void pack() {
    words_.clear();
    sentences_.clear();
    for (const std::size_t row : rows_to_encode_) {
      const std::size_t first = words_.size();
      for (std::size_t position = 0; position < current_.tokens(row).size(); ++position) {
        if (current_.tokens(row)[position] != 0) words_.push_back({row, position});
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

  std::size_t units_;
  std::unique_ptr<Engine> inner_;

  SentenceIndex current_, previous_;
  std::uint64_t version_ = 0;
  std::vector<std::size_t> first_rows_;      // Each row's first row with the same sentence.
  std::vector<std::size_t> rows_to_encode_;  // The inner engine's input.
  bool has_reused_ = false;                  // Some encoding came from `previous_`.

  std::vector<Word> words_;
  std::vector<Range> sentences_, steps_;
  std::vector<std::uint8_t> starts_;
  std::array<MatrixBuffer, directions> tokens_, output_gradients_;
};

/// The steps are unrolled, because ONNX's own LSTM skips padding only at a sentence's end.
std::string export_encoder(const OnnxLayer& onnx) {
  OnnxBuilder& builder = onnx.builder;
  const Layer& layer = onnx.layer;
  const std::string& tokens = onnx.inputs[0];
  const std::size_t units = layer.shape.back() / directions;
  const std::size_t length = layer.width() / layer.shape.back();
  const std::string zeros =
      builder.op("Mul", {builder.cast(builder.columns(tokens, {0, 1}), Type::float32),
                         builder.floats(Floats(2 * units))});
  Names outputs(directions * length);
  for (std::size_t direction = 0; direction < directions; ++direction) {
    std::string state = zeros;
    for (std::size_t i = 0; i < length; ++i) {
      const std::size_t t = direction == 0 ? i : length - 1 - i;
      const std::string token = builder.columns(tokens, {t, 1});
      const std::string word = builder.reshape(builder.op("Gather", {onnx.parameter(0), token}),
                                               {layer.parameters[0].shape[1]});
      const std::string is_padding = builder.is_zero(token);
      state = builder.op(
          "Where", {is_padding, state, export_lstm_step(onnx, 1 + 4 * direction, word, state)});
      outputs[directions * t + direction] =
          builder.columns(builder.op("Where", {is_padding, zeros, state}), {0, units});
    }
  }
  return builder.concat(outputs);
}

}  // namespace

extern const LayerKind encoder_layer{
    .name = "encoder",
    .help =
        "An embedding and a bidirectional LSTM along tokens, of which the first choice is padding",
    .make_options = make_layer_options<EncoderOptions>,
    .make_node = make_node<EncoderNode>,
    .export_onnx = export_encoder,
};

}  // namespace rltrain
