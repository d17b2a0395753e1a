#include <fmt/format.h>
#include <fmt/ranges.h>

#include <map>

#include "base/error.hpp"
#include "base/text/json.hpp"
#include "base/text/quantities.hpp"
#include "command.hpp"
#include "config/toml_writer.hpp"
#include "net/export/policy.hpp"
#include "store/output_file.hpp"
#include "rl/spaces_json.hpp"
#include "terminal/table.hpp"
#include "train/eval/best.hpp"
#include "train/setup/weights.hpp"

namespace rltrain {
namespace {

using onnx_data::Port;
using onnx_data::Type;

const char* type_name(Type type) {
  switch (type) {
    case Type::float32: return "float32";
    case Type::uint8: return "uint8";
    case Type::int64: return "int64";
    case Type::boolean: break;
  }
  return "bool";
}

Value::Array describe_ports(const char* role, const std::vector<Port>& ports,
                            std::vector<Names>& rows) {
  Value::Array described;
  for (const Port& port : ports) {
    Value::Array shape{"batch"};
    shape.insert(shape.end(), port.shape.begin(), port.shape.end());
    described.push_back(
        Value::table({{"name", port.name}, {"type", type_name(port.type)}, {"shape", shape}}));
    rows.push_back(
        {role, port.name, type_name(port.type), replace_all(to_inline_toml(shape), "\"", "")});
  }
  return described;
}

/// The name of each column of the `action` output. A checkpoint may lack the parts' names.
Value::Array action_columns(const Spaces& spaces) {
  Names names;
  for (const ActionPart& part : spaces.action)
    names.insert(names.end(), part.width(), part.name.empty() ? "action" : part.name);
  Value::Array columns;
  std::map<std::string, std::size_t> widths, seen;
  for (const std::string& name : names) ++widths[name];
  for (const std::string& name : names)
    columns.emplace_back(widths[name] == 1 ? name : fmt::format("{}[{}]", name, seen[name]++));
  return columns;
}

/// The wrappers that the exported graph leaves out, which its user must apply.
Value outside_wrappers(const Config& config) {
  Value wrappers = Value::table();
  if (const Value* own = config.resolved.find_path("env.wrappers");
      own != nullptr && !own->items().empty())
    wrappers.set("wrappers", *own);
  if (config.env->action_repeat > 1) wrappers.set("action_repeat", config.env->action_repeat);
  if (config.env->frame_stack > 1) wrappers.set("frame_stack", config.env->frame_stack);
  return wrappers;
}

class ExportCommand final : public Command {
 public:
  void declare(Arguments& arguments) override {
    arguments.required("--checkpoint", path_, "A checkpoint file, or a run for its best");
    arguments.required("--out", out_, "The .onnx file to write");
    arguments.option("--policy", "NAME", policy_, "Which one, if the run has several");
  }

  int execute(CommandContext& context) override {
    const Path path = checkpoint_at(path_, context.log);
    check_output_path("--out", out_, {".onnx"});
    if (std::error_code absent; std::filesystem::equivalent(path, out_, absent))
      throw UsageError(fmt::format("--out {} would replace a checkpoint: name another", out_));
    const Checkpoint checkpoint = read_sound_checkpoint(path);
    const Plan plan = plan_of(checkpoint, path, Value::table());
    const std::size_t position = choose_policy(plan);
    const PolicyPlan& policy = plan.policies[position];
    const PolicyWeights weights = load_weights(plan, checkpoint).policies[position];
    const Preprocessor preprocessor = weights.preprocessor(plan);

    onnx_data::Model model =
        translate_policy({.graph = policy.architecture.greedy_subgraph(),
                          .spaces = policy.spaces,
                          .parameters = weights.parameters,
                          .preprocessor = preprocessor,
                          .squashes = plan.config.algorithm->capabilities().squashes_actions,
                          .rescales = plan.rescales_actions()});
    const Value outside = outside_wrappers(plan.config);
    const Value columns = action_columns(policy.spaces);
    model.metadata = {{"env", plan.config.env->id},
                      {"step", std::to_string(checkpoint.step)},
                      {"spaces", to_json(to_value(policy.spaces))},
                      {"action_columns", to_json(columns)},
                      {"action_repeat", std::to_string(plan.config.env->action_repeat)},
                      {"frame_stack", std::to_string(plan.config.env->frame_stack)}};
    if (const Value* own = outside.find("wrappers")) model.metadata["wrappers"] = to_json(*own);
    if (!policy.name.empty()) model.metadata["policy"] = policy.name;
    write_output(out_, serialize_model(model));

    std::vector<Names> rows;
    Value document = Value::table({{"out", out_},
                                   {"step", checkpoint.step},
                                   {"opset", onnx_data::opset},
                                   {"inputs", describe_ports("input", model.inputs, rows)},
                                   {"outputs", describe_ports("output", model.outputs, rows)},
                                   {"action_columns", columns},
                                   {"outside", outside}});
    if (!policy.name.empty()) document.set("policy", policy.name);
    std::string text = fmt::format("Wrote {} (opset {}, step {})\n{}", out_, onnx_data::opset,
                                   format_count(checkpoint.step), format_table(rows, "  "));
    if (!policy.spaces.action.front().name.empty())
      text += fmt::format("The action's columns are {}\n", to_inline_toml(columns));
    for (const auto& [key, value] : outside.members())
      text += fmt::format("Not in the graph, so apply it yourself: {} = {}\n", key,
                          to_inline_toml(value));
    context.print(document, text);
    return 0;
  }

 private:
  std::size_t choose_policy(const Plan& plan) const {
    Names names;
    for (const PolicyPlan& policy : plan.policies) names.push_back(policy.name);
    if (!policy_ && names.size() == 1) return 0;
    if (!policy_)
      throw UsageError(fmt::format("this checkpoint has the policies {}: choose one with --policy",
                                   join(names)));
    if (names.front().empty())
      throw UsageError("this checkpoint has one policy, without a name: leave out --policy");
    const auto exact = std::ranges::find(names, *policy_);
    return exact != names.end() ? static_cast<std::size_t>(exact - names.begin())
                                : decode_choice({*policy_, "--policy"}, names);
  }

  std::string path_, out_;
  std::optional<std::string> policy_;
};

}  // namespace

std::unique_ptr<Command> make_export_command() { return std::make_unique<ExportCommand>(); }

}  // namespace rltrain
