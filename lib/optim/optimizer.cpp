#include "optim/optimizer.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/error.hpp"

namespace rltrain {

Optimizer::Optimizer(const ParameterLayout& layout,
                     const std::vector<std::shared_ptr<const OptimizerOptions>>& options)
    : layout_(layout) {
  check_equal(options.size(), layout.groups().size());
  for (std::size_t i = 0; i < options.size(); ++i) {
    Group& group = groups_.emplace_back();
    group.name = layout.groups()[i].name;
    group.range = layout.groups()[i].range;
    group.options = options[i];
    const std::size_t end = group.range.end();
    for (const Parameter& parameter : layout.parameters()) {
      const std::size_t start = parameter.range.offset;
      if (!group.range.contains(start)) continue;
      if (!group.runs.empty() && group.runs.back().lr_scale == parameter.lr_scale) continue;
      if (!group.runs.empty()) group.runs.back().end = start;
      group.runs.push_back({start, end, parameter.lr_scale});
    }
    const OptimizerOptions::State state = options[i]->state();
    if (state.first) group.first.resize(group.range.size);
    if (state.second) group.second.resize(group.range.size, state.initial_second);
  }
}

void Optimizer::step(const Update& update, Range part, std::span<const float> gradient,
                     std::span<float> parameters) {
  Group& group = groups_[update.group];
  if (!std::isfinite(update.gradient_norm)) {
    throw Failure(
        fmt::format("the gradient's norm is {}: training has diverged; try a lower optimizer.lr",
                    std::abs(update.gradient_norm)));
  }
  const OptimizerOptions& options = *group.options;
  const bool clips = options.clip_norm > 0 && update.gradient_norm > options.clip_norm;
  for (const Run& run : group.runs) {
    const std::size_t start = std::max(run.start, part.offset);
    const std::size_t end = std::min(run.end, part.end());
    if (start >= end || run.lr_scale == 0) continue;
    const double rate = run.lr_scale * options.lr.at(update.progress);
    const auto part_of = [&](Floats& moment) {
      return moment.empty() ? nullptr : moment.data() + (start - group.range.offset);
    };
    options.step(
        {.parameters = parameters.subspan(start, end - start),
         .gradient = &gradient[start],
         .first = part_of(group.first),
         .second = part_of(group.second),
         .gradient_scale = clips ? static_cast<float>(options.clip_norm / update.gradient_norm) : 1,
         .shrink = static_cast<float>(1 - rate * options.weight_decay)},
        rate, update.count);
  }
}

void Optimizer::persist(const Archive& archive) {
  for (Group& group : groups_) {
    std::int64_t count = group.count;
    archive.within("updates").scalar(group.name, count);
    group.count = count;
    for (Parameter parameter : layout_.parameters()) {
      if (!group.range.contains(parameter.range.offset)) continue;
      parameter.range.offset -= group.range.offset;
      if (!group.first.empty()) persist_parameter(archive.within("first"), parameter, group.first);
      if (!group.second.empty())
        persist_parameter(archive.within("second"), parameter, group.second);
    }
  }
}

}  // namespace rltrain
