#pragma once

#include "device/flat_buffer.hpp"
#include "metrics/histogram.hpp"
#include "metrics/phase_clock.hpp"

namespace rltrain {

struct NamedHistogram {
  std::int64_t step;
  std::string name;
  Histogram histogram;
};

/// Computes TensorBoard histograms in every `every`-th round. Each tensor is summarized once in
/// such a round, so the cost does not grow with the number of updates.
class Summarizer {
 public:
  /// `every` is 0 for never. Each histogram's name starts with `prefix`.
  Summarizer(std::size_t every, const ParameterLayout& layout, PhaseClock& clock,
             std::string prefix = "")
      : every_(every),
        prefix_(std::move(prefix)),
        layout_(layout),
        clock_(clock),
        wants_gradient_(layout.groups().size()) {}

  void start_round();
  void observe(std::string_view name, std::span<const float> values) {
    if (is_due_) add(std::string(name), values);
  }
  /// Summarizes each group's first gradient in or after a summary round, since some groups are not
  /// stepped in every round.
  void observe_gradient(std::size_t group, const FlatBuffer& gradient) {
    if (wants_gradient_[group] != 0) add_gradient(group, gradient.values());
  }
  void end_round(std::int64_t step, const FlatBuffer& parameters);

  /// Whether so many histograms are pending that `take` should not wait for the next logging point.
  bool is_full() const { return pending_.size() >= 10'000; }
  /// Removes and returns the histograms of the rounds that have ended.
  std::vector<NamedHistogram> take();

  /// How many histograms it has computed.
  std::int64_t count() const { return count_; }
  void persist(const Archive& archive);

 private:
  void add(const std::string& name, std::span<const float> values);
  void add_gradient(std::size_t group, std::span<const float> gradient);

  std::size_t every_;
  std::string prefix_;
  const ParameterLayout& layout_;
  PhaseClock& clock_;
  std::size_t rounds_ = 0;
  std::int64_t count_ = 0;
  bool is_due_ = false;
  std::vector<std::uint8_t> wants_gradient_;
  std::vector<NamedHistogram> pending_;
  std::size_t stamped_ = 0;  // How many of `pending_` have their step set.
};

}  // namespace rltrain
