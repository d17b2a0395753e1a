// The encoder kind on libtorch. layers/encoder.cpp defines what it computes.
#pragma once

#include <map>
#include <utility>
#include <vector>

#include "base/error.hpp"
#include "net/module/node.hpp"

namespace rltrain::torch_backend {

/// Encodes each distinct sentence once, and caches the latest batch's encodings for the next batch.
class EncoderNode final : public Node {
 public:
  using Node::Node;

  void forward_all() override {
    const Tensor first = inputs[0]->value.all();
    value.whole =
        encode_distinct(reads_tokens() ? first : at::cat({first, inputs[1]->value.all()}, 1));
  }
  void forward_step(std::size_t) override {
    throw Failure("an encoder reads only observations, so it cannot be in a graph's loop");
  }
  void clear_cache() override { cache_.clear(); }

 private:
  using Encodings = std::map<std::vector<float>, Tensor>;  // Keyed by sentence.

  bool reads_tokens() const { return inputs.size() == 1; }

  /// A row of `sentences` is its tokens, or its items and then their mask.
  Tensor encode_distinct(const Tensor& sentences) {
    if (sentences.size(0) == 0) return encode(sentences);
    const Tensor host = sentences.cpu().contiguous();
    Encodings current;
    std::vector<Tensor*> row_encodings, missing;
    TensorList missing_sentences;
    for (std::int64_t row = 0; row < host.size(0); ++row) {
      const float* first = host.data_ptr<float>() + row * host.size(1);
      const auto [entry, is_new] = current.try_emplace({first, first + host.size(1)});
      row_encodings.push_back(&entry->second);
      if (!is_new || (entry->second = cache_[entry->first]).defined()) continue;
      missing.push_back(&entry->second);
      missing_sentences.push_back(sentences[row]);
    }
    if (!missing.empty()) {
      const TensorList encodings = encode(at::stack(missing_sentences)).unbind(0);
      for (std::size_t i = 0; i < missing.size(); ++i) *missing[i] = encodings[i];
    }
    TensorList rows;
    for (const Tensor* encoding : row_encodings) rows.push_back(*encoding);
    cache_ = std::move(current);
    return at::stack(rows);
  }

  Tensor encode(const Tensor& sentences) const {
    const TensorList& p = parameters;
    const std::int64_t length = extent(layer.width() / layer.shape.back());
    const std::int64_t mask_at = sentences.size(1) - length;
    const TensorList words = reads_tokens()
                                 ? at::embedding(p[0], sentences.to(at::kLong)).unbind(1)
                                 : sentences.narrow(1, 0, mask_at).split(mask_at / length, 1);
    const TensorList are_words = (sentences.narrow(1, mask_at, length) != 0).unsqueeze(2).unbind(1);
    TensorList directions;
    for (const bool is_forward : {true, false}) {
      const std::size_t first = p.size() - (is_forward ? 8 : 4);  // This direction's weight_ih.
      Tensor h = at::zeros({sentences.size(0), p[first + 1].size(0)}, sentences.options()), c = h;
      TensorList outputs(words.size());
      for (std::size_t i = 0; i < words.size(); ++i) {
        const std::size_t t = is_forward ? i : words.size() - 1 - i;
        const auto [next_h, next_c] = at::lstm_cell(words[t], {h, c}, p[first].t(),
                                                    p[first + 1].t(), p[first + 2], p[first + 3]);
        h = at::where(are_words[t], next_h, h);
        c = at::where(are_words[t], next_c, c);
        outputs[t] = next_h * are_words[t];
      }
      directions.push_back(at::stack(outputs, 1));
    }
    return at::cat(directions, 2).flatten(1);
  }

  Encodings cache_;
};

}  // namespace rltrain::torch_backend
