#include "metrics/summarizer.hpp"

#include <utility>

namespace rltrain {

void Summarizer::start_round() {
  is_due_ = every_ > 0 && rounds_++ % every_ == 0;
  if (!is_due_) return;
  has_seen_.assign(has_seen_.size(), false);
  round_start_ = waiting_.size();
}

void Summarizer::end_round(std::int64_t step, std::span<const float> parameters) {
  if (!is_due_) return;
  for (const Parameter& parameter : layout_.parameters())
    add("weights/" + parameter.name, parameter.range.of(parameters));
  for (Distribution& distribution : std::span(waiting_).subspan(round_start_))
    distribution.step = step;
}

std::vector<Distribution> Summarizer::take() { return std::exchange(waiting_, {}); }

void Summarizer::persist(const Archive& archive) {
  archive.scalar("rounds", rounds_);
  archive.scalar("count", count_);
}

void Summarizer::add(std::string name, std::span<const float> values) {
  const Phase interrupted = clock_.enter(Phase::summary);
  waiting_.push_back({0, std::move(name), Histogram(values)});
  ++count_;
  clock_.enter(interrupted);
}

void Summarizer::add_gradient(std::size_t group, std::span<const float> gradient) {
  has_seen_[group] = true;
  for (const Parameter& parameter : layout_.parameters()) {
    if (parameter.lr_scale > 0 && layout_.groups()[group].range.contains(parameter.range.offset))
      add("gradients/" + parameter.name, parameter.range.of(gradient));
  }
}

}  // namespace rltrain
