#include "metrics/summarizer.hpp"

#include <utility>

namespace rltrain {

void Summarizer::start_round() {
  is_due_ = every_ > 0 && rounds_++ % every_ == 0;
  if (is_due_) wants_gradient_.assign(wants_gradient_.size(), 1);
}

void Summarizer::end_round(std::int64_t step, const FlatBuffer& parameters) {
  if (is_due_) {
    const Floats values = parameters.values();
    for (const Parameter& parameter : layout_.parameters())
      add("weights/" + parameter.name, parameter.range.of(values));
  }
  while (stamped_ < pending_.size()) pending_[stamped_++].step = step;
}

std::vector<NamedHistogram> Summarizer::take() {
  pending_.erase(pending_.begin() + static_cast<std::ptrdiff_t>(std::exchange(stamped_, 0)),
                 pending_.end());
  return std::exchange(pending_, {});
}

void Summarizer::persist(const Archive& archive) {
  archive.scalar("rounds", rounds_);
  archive.scalar("count", count_);
  archive.array("awaited", wants_gradient_);
}

void Summarizer::add(const std::string& name, std::span<const float> values) {
  const Phase interrupted = clock_.enter(Phase::summary);
  pending_.push_back({0, prefix_ + name, Histogram(values)});
  ++count_;
  clock_.enter(interrupted);
}

void Summarizer::add_gradient(std::size_t group, std::span<const float> gradient) {
  wants_gradient_[group] = 0;
  for (const Parameter& parameter : layout_.parameters()) {
    if (parameter.lr_scale > 0 && layout_.groups()[group].range.contains(parameter.range.offset))
      add("gradients/" + parameter.name, parameter.range.of(gradient));
  }
}

}  // namespace rltrain
