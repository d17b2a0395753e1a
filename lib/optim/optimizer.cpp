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
      if (!group.segments.empty() && group.segments.back().lr_scale == parameter.lr_scale) continue;
      if (!group.segments.empty()) group.segments.back().end = start;
      group.segments.push_back({start, end, parameter.lr_scale});
    }
    const OptimizerOptions::Moments moments = options[i]->moments();
    if (moments.has_first) group.first_moment.resize(group.range.size);
    if (moments.has_second) group.second_moment.resize(group.range.size, moments.initial_second);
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
  for (const Segment& segment : group.segments) {
    const std::size_t start = std::max(segment.start, part.offset);
    const std::size_t end = std::min(segment.end, part.end());
    if (start >= end || segment.lr_scale == 0) continue;
    const double rate = segment.lr_scale * options.lr.at(update.progress);
    const auto part_of = [&](Floats& moment) {
      return moment.empty() ? nullptr : moment.data() + (start - group.range.offset);
    };
    options.step(
        {.parameters = parameters.subspan(start, end - start),
         .gradient = &gradient[start],
         .first_moment = part_of(group.first_moment),
         .second_moment = part_of(group.second_moment),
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
      if (!group.first_moment.empty())
        persist_parameter(archive.within("first"), parameter, group.first_moment);
      if (!group.second_moment.empty())
        persist_parameter(archive.within("second"), parameter, group.second_moment);
    }
  }
}

}  // namespace rltrain
