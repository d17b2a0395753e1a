#pragma once

#include "base/parameters.hpp"
#include "metrics/histogram.hpp"
#include "metrics/phase_clock.hpp"

namespace rltrain {

struct Distribution {
  std::int64_t step;
  std::string name;
  Histogram histogram;
};

/// Takes histograms in every so many rounds. That is decided as a round starts, and each thing is
/// looked at once in it, so the cost does not grow with the number of updates.
class Summarizer {
 public:
  /// `every` is 0 for never.
  Summarizer(std::size_t every, const ParameterLayout& layout, PhaseClock& clock)
      : every_(every), layout_(layout), clock_(clock), is_awaited_(layout.groups().size()) {}

  void start_round();
  void observe(std::string_view name, std::span<const float> values) {
    if (is_due_) add(std::string(name), values);
  }
  /// Each group's first from that round on counts, since some are not stepped in every round.
  /// `gradient` mirrors the parameters.
  void observe_gradient(std::size_t group, std::span<const float> gradient) {
    if (is_awaited_[group] != 0) add_gradient(group, gradient);
  }
  void end_round(std::int64_t step, std::span<const float> parameters);

  /// Whether so much is waiting that someone should `take` it before the next logging point.
  bool is_full() const { return waiting_.size() >= 10'000; }
  /// Those of the rounds that have ended.
  std::vector<Distribution> take();

  /// How many histograms it has computed.
  std::int64_t count() const { return count_; }
  void persist(const Archive& archive);

 private:
  void add(std::string name, std::span<const float> values);
  void add_gradient(std::size_t group, std::span<const float> gradient);

  std::size_t every_;
  const ParameterLayout& layout_;
  PhaseClock& clock_;
  std::size_t rounds_ = 0;
  std::int64_t count_ = 0;
  bool is_due_ = false;
  std::vector<std::uint8_t> is_awaited_;
  std::vector<Distribution> waiting_;
  std::size_t dated_ = 0;  // So many of those have their step.
};

}  // namespace rltrain
