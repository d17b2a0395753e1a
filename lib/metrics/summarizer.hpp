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
      : every_(every), layout_(layout), clock_(clock), has_seen_(layout.groups().size()) {}

  void start_round();
  void observe(std::string_view name, std::span<const float> values) {
    if (is_due_) add(std::string(name), values);
  }
  /// The round's first of each group counts. `gradient` mirrors the parameters.
  void observe_gradient(std::size_t group, std::span<const float> gradient) {
    if (is_due_ && !has_seen_[group]) add_gradient(group, gradient);
  }
  void end_round(std::int64_t step, std::span<const float> parameters);

  /// Whether so much is waiting that someone should `take` it before the next logging point.
  bool is_full() const { return waiting_.size() >= 10'000; }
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
  std::vector<bool> has_seen_;
  std::vector<Distribution> waiting_;
  std::size_t round_start_ = 0;  // Within those.
};

}  // namespace rltrain
