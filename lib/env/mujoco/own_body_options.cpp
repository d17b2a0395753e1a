#include <fmt/format.h>

#include <cmath>

#include "config/key_error.hpp"
#include "env/mujoco/body.hpp"
#include "env/mujoco/own_body.hpp"

namespace rltrain {
namespace {

constexpr std::string_view gymnasium_prefix = "gymnasium:";

void read_entry(const Setting& setting, double& entry) { decode(setting, entry); }
void read_entry(const Setting& setting, Options& entry) {
  read_options(entry, setting.value, setting.key);
}
Value write_entry(double entry) { return entry; }
Value write_entry(Options& entry) { return drop_unset(write_options(entry)); }

/// Declares a table whose keys the user chooses.
template <class T>
Field& add_named(Fields& fields, std::string key, Named<T>& entries, std::string help) {
  const auto read = [&entries](const Setting& setting) {
    if (!setting.value.is_table()) setting.refuse("a table");
    entries.clear();
    for (const auto& [name, value] : setting.value.members()) {
      const std::string entry_key = join_key(setting.key, name);
      if (name.empty() || name.find('.') != std::string::npos)
        throw KeyError(entry_key, fmt::format("'{}' cannot be a name", name), "use no dot");
      read_entry({value, entry_key, setting.bounds}, entries.emplace_back(name, T()).second);
    }
  };
  const auto write = [&entries] {
    Value table = Value::table();
    for (auto& [name, entry] : entries) table.set(name, write_entry(entry));
    return table;
  };
  return fields.add({std::move(key), "table", std::move(help), read, write});
}

std::vector<ObservationTerm> read_observation(const Setting& setting) {
  if (!setting.value.is_array() || setting.value.items().empty())
    setting.refuse("a list of arrays and sensors", R"(such as ["qpos", "qvel"])");
  std::vector<ObservationTerm> terms;
  for (const Value& item : setting.value.items()) {
    const std::string key = join_key(setting.key, std::to_string(terms.size()));
    Value table = item;
    if (!item.is_table()) (table = Value::table()).set("of", item);
    read_options(terms.emplace_back(), table, key);
  }
  return terms;
}

}  // namespace

void ObservationTerm::declare(Fields& fields) {
  fields.add("of", of, "An array or a sensor").required();
  fields.add("clip", clip, "Clip each value to [-clip, clip]").above(0);
}

void RewardTerm::declare(Fields& fields) {
  fields.add("of", of,
             "An array or a sensor; unset: an alive bonus of `weight` for each healthy step");
  fields.add("weight", weight, "Multiplies the term");
  fields.choice("norm", norm, {"none", "l1", "l2", "squared"},
                "The norm of the values; none: their sum");
  fields.add("rate", rate, "Use the rate of change per second, over the step");
  const auto read_target = [this](const Setting& setting) {
    if (setting.value.is_string()) return decode(setting, target_of);
    if (setting.value.is_array()) return decode(setting, target);
    decode(setting, target.emplace_back());
  };
  const auto write_target = [this] {
    if (target.empty()) return encode(target_of);
    return target.size() == 1 ? Value(target[0]) : encode(target);
  };
  fields.add({"target", "number, list or string", "Subtracted from the values before the norm",
              read_target, write_target});
}

void RewardTerm::validate(const std::string& path) const {
  if (of || (norm == Norm::none && !rate && target.empty() && !target_of)) return;
  throw KeyError(path, fmt::format("'{}' must say what it is `of`", path));
}

void HealthLimit::declare(Fields& fields) {
  fields.add("of", of, "An array or a sensor").required();
  const auto read = [this](const Setting& setting) {
    const Value::Array ends = setting.value.is_array() ? setting.value.items() : Value::Array();
    if (ends.size() != 2 || !std::ranges::all_of(ends, &Value::is_number) ||
        !(ends[0].number() <= ends[1].number()))
      setting.refuse("[low, high]", "an open end is inf or -inf");
    within = {ends[0].number(), ends[1].number()};
  };
  const auto write = [this] { return Value(Value::Array{within[0], within[1]}); };
  fields.add({"within", "list of numbers", "The healthy range: [low, high]", read, write})
      .required();
}

OwnBodyOptions::OwnBodyOptions()
    : observation(read_observation({Value::Array{"qpos", "qvel"}, "observation"})) {}

void OwnBodyOptions::declare(Fields& fields) {
  fields.add("model", model, "An MJCF file, or gymnasium:NAME.xml for one of Gymnasium's")
      .required()
      .read = [this](const Setting& setting) {
    decode(setting, model);
    if (model.starts_with(gymnasium_prefix)) return;
    Path path;
    decode(setting, path);
    model = path;
  };
  fields.add("frame_skip", frame_skip, "Simulation steps in each environment step").at_least(1);
  fields.add("max_episode_steps", max_episode_steps, "Steps after which an episode is truncated")
      .at_least(1);
  fields.add("keyframe", keyframe, "The model's keyframe to start from; unset: its default pose");
  const auto write_observation = [this] {
    Value::Array items;
    for (ObservationTerm& term : observation)
      items.push_back(term.clip ? write_options(term) : Value(term.of));
    return Value(items);
  };
  fields.add({"observation", "list", "Arrays and sensors, each a string or { of, clip }",
              [this](const Setting& setting) { observation = read_observation(setting); },
              write_observation});
  add_named(fields, "reset_noise", reset_noise,
            "ARRAY = x: adds uniform noise in [-x, x] as an episode starts")
      .at_least(0);
  add_named(fields, "rewards", rewards, "NAME = { of, weight, norm, target, rate }").required();
  add_named(fields, "healthy", healthy,
            "NAME = { of, within }: the episode terminates when a value leaves the range");
  blow_up.declare(fields);
}

EnvMetadata OwnBodyOptions::metadata() const {
  Names terms;
  for (const auto& [name, term] : rewards) terms.push_back(name);
  return with_blow_ups(std::move(terms));
}

std::optional<std::string> OwnBodyOptions::renderer_id() const {
  return "rltrain_bridge.video:model_renderer";
}

Value OwnBodyOptions::renderer_arguments() const {
  return Value::table({{"xml_file", model_file().string()}, {"frame_skip", frame_skip}});
}

Path OwnBodyOptions::model_file() const {
  return model.starts_with(gymnasium_prefix)
             ? gymnasium_model(model.substr(gymnasium_prefix.size()))
             : Path(model);
}

std::unique_ptr<TaskOptions> own_body() { return std::make_unique<OwnBodyOptions>(); }

}  // namespace rltrain
