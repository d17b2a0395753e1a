#include "algo/minibatch.hpp"

#include <algorithm>
#include <numeric>

namespace rltrain {

void Minibatch::select(std::span<const std::size_t> sequences) {
  first_.reset();
  picks_ = 0;
  PackedSequence packed;
  if (samples_.is_recurrent()) {
    pack(sequences);
    packed = {steps_, pick(samples_.starts, starts_),
              pick_rows(samples_.states.view(), order_, states_)};
  } else {
    rows_.assign(sequences.begin(), sequences.end());
  }
  inputs_ = {.observations = pick_rows(samples_.observations.view(), rows_, observations_),
             .actions = pick_rows(samples_.actions.view(), rows_, actions_),
             .seeds = pick(samples_.seeds, seeds_),
             .packed = packed,
             .origin = origin({.rows = rows_})};
}

void Minibatch::select(Range sequences) {
  if (samples_.is_recurrent()) {
    sequence_indices_.resize(sequences.size);
    std::iota(sequence_indices_.begin(), sequence_indices_.end(), sequences.offset);
    return select(sequence_indices_);
  }
  first_ = sequences.offset;
  picks_ = 0;
  inputs_ = {.observations = samples_.observations.view().slice(sequences.offset, sequences.size),
             .actions = samples_.actions.view().slice(sequences.offset, sequences.size),
             .seeds = sequences.of(samples_.seeds),
             .origin = origin({sequences})};
}

void Minibatch::pack(std::span<const std::size_t> sequences) {
  const std::vector<Range>& all = samples_.sequences;
  order_.assign(sequences.begin(), sequences.end());
  std::ranges::sort(order_, std::greater(),
                    [&](std::size_t index) { return std::pair(all[index].size, index); });
  rows_.clear();
  steps_.clear();
  for (std::size_t t = 0; !order_.empty() && t < all[order_.front()].size; ++t) {
    const std::size_t first = rows_.size();
    for (const std::size_t index : order_) {
      if (t < all[index].size) rows_.push_back(all[index].offset + t);
    }
    steps_.push_back({first, rows_.size() - first});
  }
}

void Minibatch::scatter(std::span<const float> values, std::span<float> all) const {
  for (std::size_t row = 0; row < values.size(); ++row) all[sample_at(row)] = values[row];
}

}  // namespace rltrain
