#include "net/export/policy.hpp"

#include <algorithm>
#include <utility>

#include "base/error.hpp"
#include "base/os/module.hpp"
#include "net/export/layers.hpp"
#include "rl/policy.hpp"

namespace rltrain {
namespace {

using namespace onnx_data;
using PartType = ObservationPart::Type;

class Observation {
 public:
  Observation(Builder& builder, const ExportedPolicy& policy)
      : b_(builder), policy_(policy), layout_(policy.spaces.row_layout()) {
    for (const ObservationPart& part : policy.spaces.observation) {
      const Type type = part.type == PartType::real   ? Type::float32
                        : part.type == PartType::byte ? Type::uint8
                                                      : Type::int64;
      b_.input({part.name, type, integers_of(part.shape)});
    }
  }

  std::string feed(const Layer& layer) {
    const InputSpec& feed = layer.feed;
    if (feed.form == InputSpec::Form::noise) return "";
    if (feed.form == InputSpec::Form::indices) return indices(feed.parts[0]);
    Names parts;
    for (const std::size_t part : feed.parts) parts.push_back(features(part));
    if (feed.interleaved == 1) return b_.concat(parts);
    const std::size_t pixels = layer.width() / layer.shape[0];
    const std::string frames =
        b_.reshape(parts[0], {layer.shape[0] / feed.interleaved, pixels, feed.interleaved});
    return b_.reshape(b_.op("Transpose", {frames}, {{"perm", Integers{0, 1, 3, 2}}}),
                      {layer.width()});
  }

 private:
  const ObservationPart& part_at(std::size_t index) const {
    return policy_.spaces.observation[index];
  }
  std::string flat(std::size_t index) {
    return b_.reshape(part_at(index).name, {part_at(index).size()});
  }

  std::string indices(std::size_t index) {
    const ObservationPart& part = part_at(index);
    Integers starts(part.size());
    for (std::size_t i = 0; i < starts.size(); ++i)
      starts[i] = static_cast<std::int64_t>(part.low_at(i));
    return b_.op("Sub", {flat(index), b_.integers(starts)});
  }

  /// Each element is repeated for each of its choices, and compared with it.
  std::string one_hot(std::size_t index) {
    const ObservationPart& part = part_at(index);
    Integers elements, choices;
    for (std::size_t i = 0; i < part.size(); ++i) {
      for (std::size_t choice = 0; choice < part.choices_at(i); ++choice) {
        elements.push_back(static_cast<std::int64_t>(i));
        choices.push_back(static_cast<std::int64_t>(choice));
      }
    }
    const std::string repeated =
        b_.op("Gather", {indices(index), b_.integers(elements)}, {{"axis", 1}});
    return b_.cast(b_.op("Equal", {repeated, b_.integers(choices)}), Type::float32);
  }

  std::string features(std::size_t index) {
    if (part_at(index).type == PartType::choice) return one_hot(index);
    if (part_at(index).type == PartType::byte)
      return b_.op("Mul", {b_.cast(flat(index), Type::float32), b_.number(1.0F / 255)});
    const Preprocessor::Scaling& scaling = policy_.preprocessor.scaling();
    if (scaling.means.empty()) return flat(index);
    const Range cells = layout_.parts[index];
    const std::string centred = b_.op("Sub", {flat(index), b_.floats(cells.of(scaling.means))});
    const std::string scaled = b_.op("Mul", {centred, b_.floats(cells.of(scaling.scales))});
    return b_.op("Clip", {scaled, b_.number(-scaling.limit), b_.number(scaling.limit)});
  }

  Builder& b_;
  const ExportedPolicy& policy_;
  RowLayout layout_;
};

std::string bounded_reals(Builder& b, const ActionPart& part, std::string means, bool squashes) {
  if (squashes) {
    std::vector<float> middles, radii;
    for (std::size_t i = 0; i < part.width(); ++i) {
      middles.push_back(part.middle(i));
      radii.push_back(part.radius(i));
    }
    means = b.op("Add", {b.op("Mul", {b.op("Tanh", {means}), b.floats(radii)}), b.floats(middles)});
  }
  const std::string clipped =
      b.op("Min", {b.op("Max", {means, b.floats(part.low)}), b.floats(part.high)});
  return part.is_whole ? b.op("Round", {clipped}) : clipped;
}

void add_action(Builder& b, const ExportedPolicy& policy, const std::string& outputs) {
  const Spaces& spaces = policy.spaces;
  const bool is_discrete = std::ranges::all_of(spaces.action, &ActionPart::is_discrete);
  const std::size_t mask_width = spaces.row_layout().mask.size;
  if (mask_width > 0) b.input({"action_mask", Type::boolean, integers_of({mask_width})});

  Names parts;
  std::size_t output = 0, masked = 0;
  for (const ActionPart& part : spaces.action) {
    const std::size_t width = part.is_discrete() ? part.choices : part.width();
    std::string own = b.columns(outputs, {std::exchange(output, output + width), width});
    if (!part.is_discrete()) {
      parts.push_back(bounded_reals(b, part, own, policy.squashes));
      continue;
    }
    if (mask_width > 0) {
      own = b.op("Where", {b.columns("action_mask", {std::exchange(masked, masked + width), width}),
                           own, b.number(forbidden_logit)});
    }
    const std::string choice =
        b.op("Add", {b.op("ArgMax", {own}, {{"axis", 1}}), b.integers({part.start})});
    parts.push_back(is_discrete ? choice : b.cast(choice, Type::float32));
  }
  const Shape shape = is_discrete && parts.size() == 1 ? Shape() : Shape{spaces.action_width()};
  b.output({"action", is_discrete ? Type::int64 : Type::float32, integers_of(shape)},
           b.reshape(b.concat(parts), shape));
  std::rotate(b.model.outputs.begin(), b.model.outputs.end() - 1, b.model.outputs.end());
}

}  // namespace

Model translate_policy(const ExportedPolicy& policy) {
  Builder builder;
  Observation observation(builder, policy);
  add_action(builder, policy,
             add_layers(builder, policy.graph, policy.parameters,
                        [&](const Layer& layer) { return observation.feed(layer); }));
  return std::move(builder.model);
}

std::string serialize_model(const Model& model) {
  if (!has_module("onnx"))
    throw UsageError("this build of rltrain cannot export: build it with ONNX installed");
  return static_cast<const Module*>(module_symbol("onnx", "rltrain_onnx_module"))->serialize(model);
}

}  // namespace rltrain
