#include "rl/spaces/spaces_json.hpp"

#include <fmt/format.h>

#include <limits>

#include "base/error.hpp"
#include "base/text/json.hpp"
#include "base/text/strings.hpp"

namespace rltrain {
namespace {

const Names& type_names() {
  static const Names names{"real", "choice", "byte"};
  return names;
}

template <class T>
Value::Array to_array(const std::vector<T>& items) {
  return Value::Array(items.begin(), items.end());
}

/// JSON has no infinity, so an open bound is null.
template <class Part>
void read_bounds(const Value& table, Part& part) {
  const auto read = [&](const char* key, float open, std::vector<float>& bounds) {
    for (const Value& item : table.at(key).items())
      bounds.push_back(item.is_null() ? open : static_cast<float>(item.number()));
  };
  read("low", -std::numeric_limits<float>::infinity(), part.low);
  read("high", std::numeric_limits<float>::infinity(), part.high);
}

/// An absent list is empty.
Names read_words(const Value& table, const char* key) {
  Names words;
  if (const Value* list = table.find(key)) {
    for (const Value& word : list->items()) words.push_back(word.string());
  }
  return words;
}

std::size_t read_size(const Value& value) {
  if (value.integer() < 1 || value.integer() > std::numeric_limits<std::int32_t>::max()) {
    throw Failure(fmt::format("a space cannot have size {}", value.integer()));
  }
  return static_cast<std::size_t>(value.integer());
}

Value write_part(const ObservationPart& part) {
  Value table = Value::table({{"name", part.name},
                              {"shape", to_array(part.shape)},
                              {"type", type_names()[static_cast<std::size_t>(part.type)]},
                              {"low", to_array(part.low)},
                              {"high", to_array(part.high)}});
  if (!part.vocabulary.empty()) table.set("vocabulary", to_array(part.vocabulary));
  if (!part.padding.empty()) table.set("padding", parse_json(part.padding));
  if (!part.labels.empty()) table.set("labels", to_array(part.labels));
  return table;
}

Value write_part(const ActionPart& part) {
  Value table = Value::table();
  if (part.is_discrete()) {
    table.set("choices", part.choices);
    table.set("start", part.start);
  } else {
    table.set("low", to_array(part.low));
    table.set("high", to_array(part.high));
  }
  if (part.is_whole) table.set("whole", true);
  if (!part.name.empty()) table.set("name", part.name);
  if (!part.labels.empty()) table.set("labels", to_array(part.labels));
  return table;
}

ObservationPart read_observation_part(const Value& table) {
  const auto type = find_name(type_names(), table.at("type").string());
  if (!type) throw Failure("an observation cannot have the type " + table.at("type").string());
  ObservationPart part{table.at("name").string(), {}, static_cast<ObservationPart::Type>(*type)};
  for (const Value& size : table.at("shape").items()) part.shape.push_back(read_size(size));
  part.vocabulary = read_words(table, "vocabulary");
  part.labels = read_words(table, "labels");
  if (const Value* padding = table.find("padding")) part.padding = to_json(*padding);
  read_bounds(table, part);
  return part;
}

ActionPart read_action_part(const Value& table) {
  ActionPart part;
  if (const Value* name = table.find("name")) part.name = name->string();
  if (const Value* choices = table.find("choices")) {
    part.choices = read_size(*choices);
    part.start = table.at("start").integer();
    return part;
  }
  if (const Value* whole = table.find("whole")) part.is_whole = whole->boolean();
  part.labels = read_words(table, "labels");
  read_bounds(table, part);
  return part;
}

}  // namespace

Value to_value(const Spaces& spaces) {
  Value::Array observation;
  for (const ObservationPart& part : spaces.observation) observation.push_back(write_part(part));
  Value::Array action;
  for (const ActionPart& part : spaces.action) action.push_back(write_part(part));
  Value table = Value::table({{"observation", observation},
                              {"action", action},
                              {"action_mask", spaces.has_action_mask},
                              {"teacher", spaces.has_teacher}});
  if (spaces.info_width > 0) table.set("info", spaces.info_width);
  if (!spaces.action_form.empty()) table.set("action_form", parse_json(spaces.action_form));
  return table;
}

Spaces spaces_from_value(const Value& value) {
  Spaces spaces;
  for (const Value& part : value.at("observation").items()) {
    ObservationPart& read = spaces.observation.emplace_back(read_observation_part(part));
    if (read.root() == "state") read.role = Role::privileged;
    if (!read.is_privileged() && read.root() != "observation")
      throw Failure("a part cannot be named " + read.name);
  }
  for (const Value& part : value.at("action").items())
    spaces.action.push_back(read_action_part(part));
  spaces.has_action_mask = value.at("action_mask").boolean();
  if (const Value* teacher = value.find("teacher")) spaces.has_teacher = teacher->boolean();
  if (const Value* info = value.find("info"))
    spaces.info_width = static_cast<std::uint32_t>(info->integer());
  if (const Value* form = value.find("action_form")) spaces.action_form = to_json(*form);
  spaces.validate();
  return spaces;
}

Value to_value(const RunSpaces& policies) {
  Value::Array tables;
  for (const PolicySpaces& policy : policies) {
    Value& table = tables.emplace_back(to_value(policy.spaces));
    if (!policy.name.empty()) table.set("name", policy.name);
    if (!policy.agents.empty()) table.set("agents", to_array(policy.agents));
    if (!policy.modules.members().empty()) table.set("modules", policy.modules);
  }
  if (tables.size() == 1) return tables.front();
  return Value::table({{"policies", tables}});
}

RunSpaces run_spaces_from_value(const Value& value) {
  const Value* several = value.find("policies");
  const Value::Array tables = several != nullptr ? several->items() : Value::Array(1, value);
  RunSpaces policies;
  for (const Value& table : tables) {
    PolicySpaces& policy = policies.emplace_back("", spaces_from_value(table));
    if (const Value* name = table.find("name")) policy.name = name->string();
    if (const Value* modules = table.find("modules")) policy.modules = *modules;
    if (const Value* agents = table.find("agents")) {
      for (const Value& agent : agents->items()) policy.agents.push_back(agent.string());
    }
  }
  if (policies.empty()) throw Failure("there is no policy");
  return policies;
}

}  // namespace rltrain
