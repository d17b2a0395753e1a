#include <algorithm>
#include <utility>

#include "base/error.hpp"
#include "base/os/module.hpp"
#include "net/export/onnx_layer.hpp"
#include "net/export/policy.hpp"
#include "rl/policy.hpp"
#include "rl/spaces/action_scale.hpp"

namespace rltrain {
namespace {

using namespace onnx_data;
using PartType = ObservationPart::Type;

/// Adds a model input for each observation part, and encodes them as InputEncoder does.
class InputExporter {
 public:
  InputExporter(OnnxBuilder& builder, const ExportedPolicy& policy)
      : builder_(builder), policy_(policy), layout_(policy.spaces.row_layout()) {
    for (const ObservationPart& part : policy.spaces.observation) {
      if (part.is_privileged()) continue;
      const Type type = part.type == PartType::real   ? Type::float32
                        : part.type == PartType::byte ? Type::uint8
                                                      : Type::int64;
      builder_.input({part.name, type, integers_of(part.shape)});
    }
  }

  std::string export_input(const Layer& layer) {
    const InputSpec& spec = layer.input_spec();
    if (spec.form == InputSpec::Form::noise) return "";
    if (spec.form == InputSpec::Form::indices) return indices(spec.parts[0]);
    Names parts;
    for (const std::size_t part : spec.parts) parts.push_back(features(part));
    if (spec.interleaved == 1) return builder_.concat(parts);
    const std::size_t pixels = layer.width() / layer.shape[0];
    const std::string frames =
        builder_.reshape(parts[0], {layer.shape[0] / spec.interleaved, pixels, spec.interleaved});
    return builder_.reshape(builder_.op("Transpose", {frames}, {{"perm", Integers{0, 1, 3, 2}}}),
                            {layer.width()});
  }

 private:
  const ObservationPart& part_at(std::size_t index) const {
    return policy_.spaces.observation[index];
  }
  std::string flat(std::size_t index) {
    return builder_.reshape(part_at(index).name, {part_at(index).size()});
  }

  std::string indices(std::size_t index) {
    const ObservationPart& part = part_at(index);
    Integers starts(part.size());
    for (std::size_t i = 0; i < starts.size(); ++i)
      starts[i] = static_cast<std::int64_t>(part.low_at(i));
    return builder_.op("Sub", {flat(index), builder_.integers(starts)});
  }

  /// Repeats each element once for each of its choices, and compares it with that choice.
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
        builder_.op("Gather", {indices(index), builder_.integers(elements)}, {{"axis", 1}});
    return builder_.cast(builder_.op("Equal", {repeated, builder_.integers(choices)}),
                         Type::float32);
  }

  std::string features(std::size_t index) {
    if (part_at(index).type == PartType::choice) return one_hot(index);
    if (part_at(index).type == PartType::byte)
      return builder_.op("Mul",
                         {builder_.cast(flat(index), Type::float32), builder_.number(1.0F / 255)});
    const Preprocessor::Scaling& scaling = policy_.preprocessor.scaling();
    if (scaling.means.empty()) return flat(index);
    const Range cells = layout_.parts[index];
    const std::string centred =
        builder_.op("Sub", {flat(index), builder_.floats(cells.of(scaling.means))});
    const std::string scaled =
        builder_.op("Mul", {centred, builder_.floats(cells.of(scaling.scales))});
    return builder_.op("Clip",
                       {scaled, builder_.number(-scaling.limit), builder_.number(scaling.limit)});
  }

  OnnxBuilder& builder_;
  const ExportedPolicy& policy_;
  RowLayout layout_;
};

std::string bounded_reals(OnnxBuilder& builder, const ActionPart& part, std::string means,
                          const ExportedPolicy& policy) {
  if (policy.squashes) means = builder.op("Tanh", {means});
  if (policy.squashes || policy.rescales) {
    std::vector<float> middles, radii;
    for (std::size_t i = 0; i < part.width(); ++i) {
      middles.push_back(scale_of(part, i).middle);
      radii.push_back(scale_of(part, i).radius);
    }
    means = builder.op(
        "Add", {builder.op("Mul", {means, builder.floats(radii)}), builder.floats(middles)});
  }
  const std::string clipped = builder.op(
      "Min", {builder.op("Max", {means, builder.floats(part.low)}), builder.floats(part.high)});
  return part.is_whole ? builder.op("Round", {clipped}) : clipped;
}

void add_action(OnnxBuilder& builder, const ExportedPolicy& policy, const std::string& outputs) {
  const Spaces& spaces = policy.spaces;
  const bool is_discrete = std::ranges::all_of(spaces.action, &ActionPart::is_discrete);
  const std::size_t mask_width = spaces.row_layout()[Role::action_mask].size;
  if (mask_width > 0) builder.input({"action_mask", Type::boolean, integers_of({mask_width})});

  Names parts;
  std::size_t output = 0, masked = 0;
  for (const ActionPart& part : spaces.action) {
    const std::size_t width = part.is_discrete() ? part.choices : part.width();
    std::string values = builder.columns(outputs, {std::exchange(output, output + width), width});
    if (!part.is_discrete()) {
      parts.push_back(bounded_reals(builder, part, values, policy));
      continue;
    }
    if (mask_width > 0) {
      values = builder.op(
          "Where", {builder.columns("action_mask", {std::exchange(masked, masked + width), width}),
                    values, builder.number(forbidden_logit)});
    }
    const std::string choice = builder.op(
        "Add", {builder.op("ArgMax", {values}, {{"axis", 1}}), builder.integers({part.start})});
    parts.push_back(is_discrete ? choice : builder.cast(choice, Type::float32));
  }
  const Shape shape = is_discrete && parts.size() == 1 ? Shape() : Shape{spaces.action_width()};
  builder.output({"action", is_discrete ? Type::int64 : Type::float32, integers_of(shape)},
                 builder.reshape(builder.concat(parts), shape));
  // "action" becomes the first output, ahead of the states.
  std::rotate(builder.model.outputs.begin(), builder.model.outputs.end() - 1,
              builder.model.outputs.end());
}

}  // namespace

Model translate_to_onnx(const ExportedPolicy& policy) {
  OnnxBuilder builder;
  InputExporter inputs(builder, policy);
  add_action(builder, policy,
             add_layers(builder, policy.graph, policy.parameters,
                        [&](const Layer& layer) { return inputs.export_input(layer); }));
  return std::move(builder.model);
}

std::string serialize_model(const Model& model) {
  if (!has_module("onnx"))
    throw UsageError("this build of rltrain cannot export to ONNX: build it with that installed");
  return static_cast<const Module*>(module_symbol("onnx", "rltrain_onnx_module"))->serialize(model);
}

}  // namespace rltrain
