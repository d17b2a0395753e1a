#include "optim/optimizer.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/error.hpp"
#include "optim/muon.hpp"

namespace rltrain {
namespace {

void run_kernel(const simd::OptimizerBuffers& buffers, const simd::AdamStep& step) {
  simd::kernels().adam(buffers, step);
}
void run_kernel(const simd::OptimizerBuffers& buffers, const simd::RmspropStep& step) {
  simd::kernels().rmsprop(buffers, step);
}
void run_kernel(const simd::OptimizerBuffers& buffers, const simd::SgdStep& step) {
  simd::kernels().sgd(buffers, step);
}
void run_kernel(const simd::OptimizerBuffers& buffers, const MuonStep& step) {
  muon_step(buffers, step);
}

}  // namespace

Range Optimizer::Segment::share_of(Range part) const {
  if (whole != nullptr) return part.contains(range.offset) ? range : Range{};
  return range.intersect(part);
}

Optimizer::Optimizer(const ParameterLayout& layout,
                     const std::vector<std::shared_ptr<const OptimizerOptions>>& options,
                     const Placement& placement)
    : layout_(layout) {
  check_equal(options.size(), layout.groups().size());
  for (std::size_t i = 0; i < options.size(); ++i) {
    Group& group = groups_.emplace_back();
    group.name = layout.groups()[i].name;
    group.learned = group.range = layout.groups()[i].range;
    group.options = options[i];
    for (const Parameter& parameter : layout.parameters()) {
      if (parameter.is_buffer && group.learned.contains(parameter.range.offset))
        group.learned.size = parameter.range.offset - group.range.offset;
    }
    for (const Parameter& parameter : layout.parameters()) {
      if (!group.learned.contains(parameter.range.offset)) continue;
      const bool is_rescaled = options[i]->unit_rows == true && parameter.is_matrix;
      const Parameter* whole =
          is_rescaled || options[i]->steps_whole(parameter) ? &parameter : nullptr;
      Segment* last = group.segments.empty() ? nullptr : &group.segments.back();
      if (last != nullptr && last->whole == whole && last->lr_scale == parameter.lr_scale) continue;
      // An element-wise segment takes in the gaps, up to the next segment.
      const std::size_t start = parameter.range.offset;
      if (last != nullptr && last->whole == nullptr) last->range.size = start - last->range.offset;
      const Range rest{start, group.learned.end() - start};
      group.segments.push_back({whole != nullptr ? whole->range : rest, parameter.lr_scale, whole});
    }
    const OptimizerOptions::Moments moments = options[i]->moments();
    if (moments.has_first && first_moment_.empty())
      first_moment_ = {layout.size(), placement, Content::moments};
    if (moments.has_second && second_moment_.empty())
      second_moment_ = {layout.size(), placement, Content::moments};
    if (moments.initial_second == 0) continue;
    std::ranges::fill(group.range.of(second_moment_.host), moments.initial_second);
    second_moment_.upload(group.range);
  }
}

void Optimizer::step(const Update& update, Range part, const FlatBuffer& gradient,
                     FlatBuffer& parameters) {
  Group& group = groups_[update.group];
  if (!std::isfinite(update.gradient_norm)) {
    throw Failure(
        fmt::format("the gradient's norm is {}: training has diverged; try a lower optimizer.lr",
                    std::abs(update.gradient_norm)));
  }
  const OptimizerOptions& options = *group.options;
  FlatBuffer& first_moment = update.first_moment != nullptr ? *update.first_moment : first_moment_;
  const bool clips = options.clip_norm > 0 && update.gradient_norm > options.clip_norm;
  const Range buffers_part = part.intersect(buffers(update.group));
  if (buffers_part.size > 0) parameters.add_scaled(-1, gradient, buffers_part);
  for (const Segment& segment : group.segments) {
    const Range range = segment.share_of(part);
    if (range.size == 0 || segment.lr_scale == 0) continue;
    const double rate = update.lr_scale * segment.lr_scale * options.lr.at(update.progress);
    const UpdateRule rule = options.rule(rate, update.count, segment.whole);
    const float scale = clips ? static_cast<float>(options.clip_norm / update.gradient_norm) : 1;
    const auto shrink = static_cast<float>(1 - rate * options.weight_decay);
    parameters.for_host_parts(range, [&](Range host_part) {
      const auto part_of = [&](FlatBuffer& moment) {
        return moment.empty() ? nullptr : host_part.of(moment.host).data();
      };
      const simd::OptimizerBuffers arrays{.parameters = host_part.of(parameters.host),
                                          .gradient = host_part.of(gradient.host).data(),
                                          .first_moment = part_of(first_moment),
                                          .second_moment = part_of(second_moment_),
                                          .gradient_scale = scale,
                                          .shrink = shrink};
      std::visit([&](const auto& step) { run_kernel(arrays, step); }, rule);
    });
    if (DeviceBuffer* on_device = parameters.on_device()) {
      check(gradient.on_device() != nullptr, "a gradient from Architecture::make_gradient");
      on_device->optimizer_step(rule,
                                {*gradient.on_device(), first_moment.on_device(),
                                 second_moment_.on_device(), scale, shrink},
                                range);
    }
    if (options.unit_rows == true && segment.whole != nullptr)
      parameters.normalize_rows(*segment.whole);
  }
}

void Optimizer::persist(const Archive& archive) {
  for (Group& group : groups_) {
    std::int64_t count = group.count;
    archive.within("updates").scalar(group.name, count);
    group.count = count;
    const OptimizerOptions::Moments moments = group.options->moments();
    if (moments.has_first) first_moment_.persist(archive.within("first"), layout_, group.range);
    if (moments.has_second) second_moment_.persist(archive.within("second"), layout_, group.range);
  }
}

}  // namespace rltrain
