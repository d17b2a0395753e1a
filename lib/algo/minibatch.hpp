#pragma once

#include <vector>

#include "net/network_inputs.hpp"
#include "rl/samples.hpp"

namespace rltrain {

/// A selection of sequences from `Samples`, laid out as input rows for a network.
class Minibatch {
 public:
  explicit Minibatch(const Samples& samples) : samples_(samples) {}

  void select(std::span<const std::size_t> sequences);
  /// Selects consecutive sequences. Without recurrent state the inputs are views, not copies.
  void select(Range sequences);

  const NetworkInputs& inputs() const { return inputs_; }
  const Samples& samples() const { return samples_; }
  std::size_t size() const { return inputs_.observations.rows; }
  /// The index in `Samples` of the minibatch's row.
  std::size_t sample_at(std::size_t row) const { return first_ ? *first_ + row : rows_[row]; }
  /// For a recurrent network: the index in `Samples` of the sequence at this place in each step.
  std::size_t sequence_at(std::size_t place) const { return order_[place]; }

  /// Gathers the minibatch's elements from `all`, which has one for each sample. The result is
  /// valid until the next `select`.
  std::span<const float> pick(std::span<const float> all) {
    if (picks_ == picked_.size()) picked_.emplace_back();
    return pick(all, picked_[picks_++]);
  }

  /// The inverse of `pick`: writes each row's value to its sample's place in `all`.
  void scatter(std::span<const float> values, std::span<float> all) const;

 private:
  template <class T>
  std::span<const T> pick(std::span<const T> all, std::vector<T>& buffer) const {
    if (first_) return all.subspan(*first_, size());
    buffer.resize(rows_.size());
    for (std::size_t i = 0; i < rows_.size(); ++i) buffer[i] = all[rows_[i]];
    return buffer;
  }
  BatchOrigin origin(RowSelection selection) const {
    return {samples_.observations.view(), &samples_.observations_on_device, selection};
  }
  void pack(std::span<const std::size_t> sequences);

  const Samples& samples_;
  NetworkInputs inputs_;
  std::optional<std::size_t> first_;  // Set if the rows are consecutive samples; otherwise `rows_`.
  std::vector<std::size_t> rows_, order_, sequence_indices_;
  std::vector<Range> steps_;
  std::vector<std::uint8_t> starts_;
  std::vector<std::uint64_t> seeds_;
  MatrixBuffer observations_, actions_, states_;
  std::vector<std::vector<float>> picked_;
  std::size_t picks_ = 0;  // How many of `picked_` are in use.
};

}  // namespace rltrain
