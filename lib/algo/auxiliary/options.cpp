#include "algo/auxiliary/options.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text/suggestion.hpp"
#include "config/key_error.hpp"
#include "net/inputs.hpp"

namespace rltrain {
namespace {

using TargetKind = AuxiliaryTask::TargetKind;

constexpr std::string_view info_prefix = "info.", next_prefix = "next_";

std::optional<TargetKind> kind_of_target(std::string_view target) {
  const std::string_view first = target.substr(0, target.find('.'));
  if (target.starts_with(info_prefix) && target != info_prefix) return TargetKind::info;
  if (target == "reward") return TargetKind::reward;
  if (first == "observation") return TargetKind::observation;
  if (first == "next_observation") return TargetKind::next_observation;
  return std::nullopt;
}

void require_layer_name(const std::string& name, const std::string& key) {
  if (is_plain_name(name) && name != "observation" && name != "action") return;
  throw KeyError(key, fmt::format("'{}' cannot be a name", name),
                 "use letters, digits, '_' and '-'; 'observation' and 'action' are inputs");
}

std::vector<AuxiliaryTask> read_tasks(const Setting& setting) {
  if (!setting.value.is_table()) setting.refuse("a table of named tables");
  std::vector<AuxiliaryTask> tasks;
  for (const auto& [name, table] : setting.value.members()) {
    const std::string key = join_key(setting.key, name);
    if (!table.is_table())
      Setting{table, key}.refuse("a table", "give each loss a name: [algorithm.auxiliary.NAME]");
    require_layer_name(name, key);
    tasks.emplace_back().name = name;
    read_options(tasks.back(), table, key);
  }
  std::ranges::sort(tasks, {}, &AuxiliaryTask::name);
  return tasks;
}

}  // namespace

void AuxiliaryTask::declare(Fields& fields) {
  fields.add("output", output, "The layer that predicts; unset: the layer with this table's name");
  fields
      .add("target", target,
           "info.KEY, reward, observation.PART, next_observation or next_observation.PART")
      .required();
  fields.choice("loss", loss, {"squared", "cross_entropy"},
                "The mean squared error, or the cross-entropy of logits for a discrete target");
  fields.add("weight", weight, "This loss's weight, relative to the algorithm's loss").at_least(0);
  fields.add("size", size, "For a target in info: its length, or its number of classes; unset: 1")
      .at_least(1)
      .at_most(1e6);
}

void AuxiliaryTask::validate(const std::string& path) const {
  if (output) require_layer_name(*output, join_key(path, "output"));
  if (!kind_of_target(target)) {
    Setting{target, join_key(path, "target")}.refuse(
        "info.KEY, reward, observation.PART, next_observation or next_observation.PART");
  }
  if (size && target_kind() != TargetKind::info) {
    throw KeyError(join_key(path, "size"), "only a target in info needs a size",
                   "the spaces give the others theirs");
  }
  if (loss == Loss::squared) return;
  if (target_kind() == TargetKind::reward)
    throw KeyError(join_key(path, "loss"), "a reward is no choice", "use \"squared\"");
  if (target_kind() == TargetKind::info && size.value_or(1) < 2) {
    throw KeyError(join_key(path, "size"), "a cross-entropy needs the number of classes",
                   "set size; the target then counts from 0");
  }
}

TargetKind AuxiliaryTask::target_kind() const { return *kind_of_target(target); }

std::string AuxiliaryTask::input_name() const {
  return target_kind() == TargetKind::next_observation ? target.substr(next_prefix.size()) : target;
}

std::string AuxiliaryTask::key(std::string_view field) const {
  return fmt::format("algorithm.auxiliary.{}.{}", name, field);
}

std::size_t AuxiliaryTask::info_width() const {
  if (target_kind() != TargetKind::info) return 0;
  return loss == Loss::squared ? size.value_or(1) : 1;
}

std::vector<Range> AuxiliaryTask::segments(const Spaces& spaces) const {
  if (target_kind() == TargetKind::info || target_kind() == TargetKind::reward)
    return {{0, size.value_or(1)}};
  const InputParts parts = input_parts(spaces);
  if (!parts.contains(input_name())) {
    throw KeyError(key("target"), fmt::format("there is no '{}' to predict", input_name()),
                   offer_names(input_names(parts), input_name()));
  }
  const Layer input =
      input_layer(input_name(), spaces, parts, InputSpec::Form::features, std::nullopt);
  if (loss == Loss::squared) return {{0, input.width()}};

  std::vector<Range> softmaxes;
  for (const std::size_t index : input.input_spec().parts) {
    const ObservationPart& part = spaces.observation[index];
    if (part.type != ObservationPart::Type::choice) {
      throw KeyError(key("loss"), fmt::format("'{}' is not Discrete or MultiDiscrete", part.name),
                     "use \"squared\"");
    }
    for (std::size_t i = 0; i < part.size(); ++i)
      softmaxes.push_back({softmaxes.empty() ? 0 : softmaxes.back().end(), part.choices_at(i)});
  }
  return softmaxes;
}

void AuxiliaryOptions::declare(Fields& fields) {
  fields.add({.key = "auxiliary",
              .type = "table",
              .help = "Named tables, each adding an auxiliary head and its loss",
              .read = [this](const Setting& setting) { tasks_ = read_tasks(setting); },
              .write =
                  [this] {
                    Value table = Value::table();
                    for (AuxiliaryTask& task : tasks_) table.set(task.name, write_options(task));
                    return tasks_.empty() ? Value() : table;
                  }});
}

std::vector<InfoKey> AuxiliaryOptions::info_keys() const {
  std::vector<InfoKey> keys;
  for (const AuxiliaryTask& task : tasks_) {
    if (task.target_kind() == TargetKind::info)
      keys.push_back({task.target.substr(info_prefix.size()), task.info_width()});
  }
  return keys;
}

NetworkRequest AuxiliaryOptions::add_heads(NetworkRequest request, const Spaces& spaces) const {
  // The first group trains whatever the towers share, so a head on its tower shapes that too.
  const Head base = *std::ranges::find(request.heads, request.groups[0].heads[0], &Head::name);
  for (const AuxiliaryTask& task : tasks_) {
    if (std::ranges::count(request.heads, task.head(), &Head::name) > 0) {
      throw KeyError(task.key("output"),
                     fmt::format("layer '{}' is already an output of the network", task.head()),
                     "give this loss a layer of its own");
    }
    const bool follows_action = task.target_kind() == TargetKind::reward ||
                                task.target_kind() == TargetKind::next_observation;
    request.heads.push_back({.name = task.head(),
                             .width = task.segments(spaces).back().end(),
                             .gain = 0.1,
                             .tower = base.tower.empty() ? base.name : base.tower,
                             .reads_action = follows_action && !base.reads_action,
                             .is_auxiliary = true});
  }
  return request;
}

}  // namespace rltrain
