// `rltrain inspect`. Its text is a valid TOML config: everything else is printed as comments.
#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>

#include "base/text/quantities.hpp"
#include "command.hpp"
#include "config/key_error.hpp"
#include "config/toml_writer.hpp"
#include "rl/spaces/spaces_json.hpp"
#include "store/safetensors.hpp"
#include "terminal/table.hpp"
#include "train/eval/best.hpp"
#include "train/run/start_settings.hpp"
#include "train/setup/memory_estimate.hpp"
#include "train/setup/weights.hpp"

namespace rltrain {
namespace {

/// A file with another extension is judged by its content, so that a renamed checkpoint works.
bool is_checkpoint(const Path& path) {
  if (std::filesystem::is_directory(path) || path.extension() == ".safetensors") return true;
  if (!std::filesystem::is_regular_file(path)) return false;
  return is_safetensors(File(path, O_RDONLY).read(0));
}

Value describe_layer(const Graph& graph, const Layer& layer) {
  Value::Array inputs, input_shapes;
  for (const std::size_t index : layer.inputs) {
    const Layer& input = graph.layers[index];
    if (input.is_input(InputSpec::Form::noise)) continue;
    inputs.emplace_back(input.name);
    input_shapes.push_back(encode(input.shape));
  }
  const Graph alone{{layer}, {}};
  Value table =
      Value::table({{"name", layer.name},
                    {"kind", layer.kind->name},
                    {"inputs", inputs},
                    {"input_shapes", input_shapes},
                    {"shape", encode(layer.shape)},
                    {"activation", activation_names()[static_cast<std::size_t>(layer.activation)]},
                    {"parameters", alone.parameter_count()}});
  if (layer.parameters.empty()) return table;
  const Parameter& first = layer.parameters.front();
  const bool owns_weights = first.name.starts_with(layer.name + ".");
  table.set("weights", owns_weights ? layer.name : split(first.name, '.').front());
  table.set("lr_scale", std::ranges::max(layer.parameters, {}, &Parameter::lr_scale).lr_scale);
  return table;
}

Value::Array describe_layers(const Graph& graph) {
  Value::Array layers;
  for (const Layer& layer : graph.layers) {
    if (!layer.is_input()) layers.push_back(describe_layer(graph, layer));
  }
  return layers;
}

Value describe_subgraph(const Graph& subgraph) {
  Value::Array names;
  for (const Value& layer : describe_layers(subgraph)) names.push_back(layer.at("name"));
  return Value::table({{"layers", names}, {"parameters", subgraph.parameter_count()}});
}

Value describe_policy(const PolicyPlan& policy) {
  const Architecture& architecture = policy.architecture;
  const Value subgraphs = Value::table(
      {{"acting", describe_subgraph(architecture.graph().subgraph(architecture.request().acting))},
       {"learning", describe_subgraph(architecture.graph())},
       {"exporting", describe_subgraph(architecture.greedy_subgraph())}});
  Value table = Value::table({{"spaces", to_value(policy.spaces)},
                              {"layers", describe_layers(architecture.graph())},
                              {"cuts", subgraphs},
                              {"parameters", architecture.layout().count()}});
  if (!policy.agents.empty()) table.set("agents", encode(policy.agents));
  return table;
}

/// Named policies are under `policies`. The fields of a run's only policy are also at the top.
Value describe_plan(const Plan& plan) {
  Value origins = Value::table();
  for (const auto& [key, value] : flatten(plan.config.resolved))
    origins.set(key, describe(value.origin));
  Value document = Value::table({{"config", plan.config.resolved}, {"origins", origins}});
  Value named = Value::table();
  for (const PolicyPlan& policy : plan.policies) {
    const Value described = describe_policy(policy);
    if (!policy.name.empty()) named.set(policy.name, described);
    if (plan.policies.size() > 1) continue;
    for (const auto& [key, value] : described.members()) document.set(key, value);
  }
  if (!named.members().empty()) document.set("policies", named);
  document.set("parameters", plan.parameter_count());
  document.set("backend", plan.any_architecture().backend_name());
  document.set("backend_reason", plan.any_architecture().backend_reason());
  document.set("memory_bytes", estimate_memory(plan));
  return document;
}

std::string count_of(const Value& counted) {
  return format_count(counted.at("parameters").integer());
}

Names layer_row(const Value& layer, const Value& subgraphs) {
  const auto listed = [&](const char* key) {
    Names items;
    for (const Value& item : layer.at(key).items()) items.push_back(to_label(item));
    return join(items);
  };
  std::string parameters = count_of(layer);
  if (const Value* owner = layer.find("weights")) {
    if (*owner != layer.at("name")) parameters += " of " + owner->string();
    if (const double scale = layer.at("lr_scale").number(); scale != 1)
      parameters += scale == 0 ? " frozen" : fmt::format(" at lr x {}", scale);
  }
  Names users;
  for (const auto& [name, subgraph] : subgraphs.members()) {
    if (std::ranges::count(subgraph.at("layers").items(), layer.at("name")) > 0)
      users.push_back(name);
  }
  return {layer.at("name").string(),
          layer.at("kind").string(),
          listed("inputs"),
          listed("input_shapes") + " -> " + to_inline_toml(layer.at("shape")),
          layer.at("activation").string(),
          parameters,
          join(users, " ")};
}

std::string layer_table(const Value& policy) {
  std::vector<Names> layers{
      {"layer", "kind", "input", "shape", "activation", "parameters", "cuts"}};
  for (const Value& layer : policy.at("layers").items())
    layers.push_back(layer_row(layer, policy.at("cuts")));
  return format_table(layers, "# ");
}

std::vector<Names> policy_facts(const PolicyPlan& policy, const Value& described) {
  Names subgraphs;
  for (const auto& [name, subgraph] : described.at("cuts").members())
    subgraphs.push_back(fmt::format("{} {}", name, count_of(subgraph)));
  std::vector<Names> facts;
  if (!policy.name.empty()) facts.push_back({"policy:", policy.name});
  // Written as TOML, so that no agent's name can end the comment.
  if (!policy.agents.empty()) facts.push_back({"agents:", to_inline_toml(encode(policy.agents))});
  facts.push_back({"spaces:", describe(policy.spaces)});
  facts.push_back(
      {"parameters:", fmt::format("{}; in layers for {}", count_of(described), join(subgraphs))});
  return facts;
}

std::string as_text(const Plan& plan, const Value& document) {
  std::string text = to_toml(plan.config.resolved, ShowOrigins::yes) + "\n";
  for (const PolicyPlan& policy : plan.policies) {
    const Value described = describe_policy(policy);
    std::vector<Names> facts = policy_facts(policy, described);
    const bool is_last = &policy == &plan.policies.back();
    if (is_last) {
      facts.push_back({"back end:", fmt::format("{} ({})", policy.architecture.backend_name(),
                                                policy.architecture.backend_reason())});
      facts.push_back({"memory:", "about " + format_bytes(estimate_memory(plan)) + " of buffers"});
      if (const Value* step = document.find("step"))
        facts.push_back({"step:", format_count(step->integer())});
    }
    text += fmt::format("{}#\n{}{}", layer_table(described), format_table(facts, "# "),
                        is_last ? "" : "#\n");
  }
  return text;
}

class InspectCommand final : public Command {
 public:
  void declare(Arguments& arguments) override {
    arguments.several("PATH", paths_, "TOML files; or one checkpoint, or a run for its best");
    arguments.assignments(assignments_);
  }

  int execute(CommandContext& context) override {
    if (paths_.size() == 1 && is_checkpoint(paths_.front())) {
      const Path path = checkpoint_at(paths_.front(), context.log);
      const Checkpoint checkpoint = read_checkpoint(path);
      show(context, plan_of(checkpoint, path, parse_assignments(assignments_)), checkpoint.step);
    } else {
      show(context, plan_new_run(resolve_config(load_layers(paths_, assignments_))), std::nullopt);
    }
    return 0;
  }

 private:
  static void show(CommandContext& context, const Plan& plan, std::optional<std::int64_t> step) {
    context.log.warn_of(plan.config.notices);
    Value document = describe_plan(plan);
    if (step) document.set("step", *step);
    context.print(document, as_text(plan, document));
  }

  Names paths_;
  Names assignments_;
};

}  // namespace

std::unique_ptr<Command> make_inspect_command() { return std::make_unique<InspectCommand>(); }

}  // namespace rltrain
