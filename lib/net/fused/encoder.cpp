// An encoder is an engine within the engine, whose time runs along a sentence. Rows with the same
// sentence share one encoding, also with the pass before, so an episode's costs only its first
// step.
#include <algorithm>
#include <array>
#include <cstring>
#include <numeric>
#include <optional>
#include <utility>

#include "net/fused/engine.hpp"
#include "net/fused/node.hpp"

namespace rltrain::fused {
namespace {

constexpr std::size_t directions = 2;

/// For each direction: a token, its embedding, and an LSTM.
Graph inner_graph(const Layer& encoder) {
  const auto& parameters = encoder.parameters;
  const std::size_t units = encoder.shape.back() / directions;
  Graph graph{.layers = {}, .outputs = {}, .state_width = 2 * units};
  for (auto own = parameters.begin() + 1; own != parameters.end(); own += 4) {
    const std::size_t first = graph.layers.size();
    graph.layers.push_back({.name = "token", .shape = {1}});
    graph.layers.push_back({.name = "word",
                            .op = Op::embedding,
                            .inputs = {first},
                            .shape = {parameters[0].shape[1]},
                            .parameters = {parameters[0]}});
    graph.layers.push_back({.name = "reader",
                            .op = Op::lstm,
                            .inputs = {first + 1},
                            .shape = {units},
                            .parameters = {own, own + 4},
                            .state = {0, 2 * units}});
    graph.outputs.push_back(first + 2);
  }
  return graph;
}

/// The rows of one pass, by their sentences.
class Sentences {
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

class Encoder final : public Node {
 public:
  Encoder(const Layer& layer, const Pass& pass)
      : Node(layer, pass),
        units_(layer.shape.back() / directions),
        inner_(make_fused_engine(inner_graph(layer), pass.kernels)) {}

  void prepare() override {
    std::swap(now_, before_);
    if (std::exchange(version_, pass_.parameters.version) != pass_.parameters.version)
      before_.clear();
    value = now_.encodings.reshape(pass_.rows, width_);
  }

  void forward(const StepRange&) override {
    const Matrix encodings = now_.encodings.view();
    now_.assign(inputs[0]->value);
    firsts_.clear();
    unread_.clear();
    has_reused_ = false;
    for (std::size_t row = 0; row < pass_.rows; ++row) {
      if (firsts_.emplace_back(*now_.find(now_.tokens(row))) != row) continue;
      if (const auto known = before_.find(now_.tokens(row))) {
        std::ranges::copy(before_.encodings.view().row(*known), encodings.row(row).begin());
        has_reused_ = true;
      } else {
        std::ranges::fill(encodings.row(row), 0.0F);
        unread_.push_back(row);
      }
    }
    if (!unread_.empty()) {
      const std::span<const ConstMatrix> outputs = read();
      for_each_word([&](std::size_t direction, std::size_t inner_row, const Word& word) {
        std::ranges::copy(outputs[direction].row(inner_row), cells(encodings, word, direction));
      });
    }
    for (std::size_t row = 0; row < pass_.rows; ++row) {
      if (firsts_[row] != row)
        std::ranges::copy(encodings.row(firsts_[row]), encodings.row(row).begin());
    }
  }

  void write_gradient(std::span<float> buffer) override {
    const Matrix own = gradient.view();
    const bool must_read = has_reused_ || unread_.empty();
    unread_.clear();
    for (std::size_t row = 0; row < pass_.rows; ++row) {
      if (firsts_[row] == row) unread_.push_back(row);
      if (firsts_[row] != row) kernels_.add_scaled(1, own.row(row).data(), own.row(firsts_[row]));
    }
    if (must_read) read();
    const std::array<Matrix, directions> slopes{slopes_[0].reshape(words_.size(), units_),
                                                slopes_[1].reshape(words_.size(), units_)};
    for_each_word([&](std::size_t direction, std::size_t inner_row, const Word& word) {
      std::copy_n(cells(own, word, direction), units_, slopes[direction].row(inner_row).data());
    });
    inner_->backward(std::array<ConstMatrix, directions>{slopes[0], slopes[1]},
                     {.parameters = buffer});
  }

 private:
  struct Word {
    std::size_t row, position;
  };

  float* cells(Matrix rows, const Word& word, std::size_t direction) const {
    return rows.row(word.row).data() + (word.position * directions + direction) * units_;
  }

  /// Runs the inner engine on the sentences of `unread_`.
  std::span<const ConstMatrix> read() {
    pack();
    const std::array<Matrix, directions> tokens{tokens_[0].reshape(words_.size(), 1),
                                                tokens_[1].reshape(words_.size(), 1)};
    for_each_word([&](std::size_t direction, std::size_t inner_row, const Word& word) {
      tokens[direction].data[inner_row] = now_.tokens(word.row)[word.position];
    });
    starts_.assign(words_.size(), 0);
    std::fill_n(starts_.begin(), steps_.front().size, 1);
    return inner_->forward(pass_.parameters,
                           std::array<ConstMatrix, directions>{tokens[0], tokens[1]},
                           {.steps = steps_, .starts = starts_});
  }

  /// Leaves out the padding, and lays the sentences out as a PackedSequence wants them.
  void pack() {
    words_.clear();
    sentences_.clear();
    for (const std::size_t row : unread_) {
      const std::size_t first = words_.size();
      for (std::size_t position = 0; position < now_.tokens(row).size(); ++position) {
        if (now_.tokens(row)[position] != 0) words_.push_back({row, position});
      }
      if (words_.size() > first) sentences_.push_back({first, words_.size() - first});
    }
    std::ranges::sort(sentences_, std::greater(),
                      [](Range sentence) { return std::pair(sentence.size, sentence.offset); });
    steps_.clear();
    for (std::size_t rows = 0; steps_.empty() || rows < words_.size(); rows = steps_.back().end()) {
      const auto going = std::ranges::count_if(
          sentences_, [this](Range sentence) { return sentence.size > steps_.size(); });
      steps_.push_back({rows, static_cast<std::size_t>(going)});
    }
  }

  /// Calls `visit` with each direction, each row of the inner engine, and the word read there.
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

  Sentences now_, before_;
  std::uint64_t version_ = 0;
  std::vector<std::size_t> firsts_;  // For each row, the first with the same sentence.
  std::vector<std::size_t> unread_;  // The rows whose sentences the inner engine takes.
  bool has_reused_ = false;

  std::vector<Word> words_;
  std::vector<Range> sentences_, steps_;
  std::vector<std::uint8_t> starts_;
  std::array<MatrixBuffer, directions> tokens_, slopes_;
};

}  // namespace

std::unique_ptr<Node> make_encoder(const Layer& layer, const Pass& pass) {
  return std::make_unique<Encoder>(layer, pass);
}

}  // namespace rltrain::fused
