#include "metrics/summarizer.hpp"

#include <utility>

namespace rltrain {

void Summarizer::start_round() {
  is_due_ = every_ > 0 && rounds_++ % every_ == 0;
  if (is_due_) is_awaited_.assign(is_awaited_.size(), 1);
}

void Summarizer::end_round(std::int64_t step, std::span<const float> parameters) {
  if (is_due_) {
    for (const Parameter& parameter : layout_.parameters())
      add("weights/" + parameter.name, parameter.range.of(parameters));
  }
  while (dated_ < waiting_.size()) waiting_[dated_++].step = step;
}

std::vector<Distribution> Summarizer::take() {
  waiting_.erase(waiting_.begin() + static_cast<std::ptrdiff_t>(std::exchange(dated_, 0)),
                 waiting_.end());
  return std::exchange(waiting_, {});
}

void Summarizer::persist(const Archive& archive) {
  archive.scalar("rounds", rounds_);
  archive.scalar("count", count_);
  archive.array("awaited", is_awaited_);
}

void Summarizer::add(std::string name, std::span<const float> values) {
  const Phase interrupted = clock_.enter(Phase::summary);
  waiting_.push_back({0, std::move(name), Histogram(values)});
  ++count_;
  clock_.enter(interrupted);
}

void Summarizer::add_gradient(std::size_t group, std::span<const float> gradient) {
  is_awaited_[group] = 0;
  for (const Parameter& parameter : layout_.parameters()) {
    if (parameter.lr_scale > 0 && layout_.groups()[group].range.contains(parameter.range.offset))
      add("gradients/" + parameter.name, parameter.range.of(gradient));
  }
}

}  // namespace rltrain
