#include "env/mujoco/own_body/options.hpp"

#include <fmt/format.h>

#include "config/key_error.hpp"
#include "env/mujoco/body.hpp"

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
  if (!setting.value.is_array())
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

Value write_observation(std::vector<ObservationTerm>& terms) {
  Value::Array items;
  for (ObservationTerm& term : terms)
    items.push_back(term.clip || term.noise ? write_entry(term) : Value(term.of));
  return items.empty() ? Value() : Value(items);
}

void add_observation(Fields& fields, std::string key, std::vector<ObservationTerm>& terms,
                     std::string help) {
  fields.add({std::move(key), "list", std::move(help),
              [&terms](const Setting& setting) { terms = read_observation(setting); },
              [&terms] { return write_observation(terms); }});
}

}  // namespace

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
  fields.section("action", action, "{ around, scale, delay }: the action's bounds and latency");
  Field& listed = add_named(fields, "commands", commands,
                            "NAME = { low, high, every }: numbers that are drawn for the policy");
  listed.write = [this, write = listed.write] { return commands.empty() ? Value() : write(); };
  fields.add("feet", feet, "Geoms or bodies, for feet.contact and feet.height");
  fields.section("gait", gait, "{ period, phases, swing, lift }: a rhythm for the feet to follow");
  add_observation(fields, "observation", observation,
                  "Arrays and sensors, each a string or { of, clip, noise }");
  add_observation(fields, "privileged", privileged, "The same, but read only by critics");
  add_named(fields, "reset_noise", reset_noise,
            "ARRAY = x: adds uniform noise in [-x, x] as an episode starts")
      .at_least(0);
  add_named(fields, "rewards", rewards,
            "NAME = { of, weight, norm, sigma, target, rate }, or { air_time, weight, target }")
      .required();
  add_named(fields, "healthy", healthy,
            "NAME = { of, within }: the episode terminates when a value leaves the range");
  fields.section("push", push, "{ every, speed }: shoves the floating base");
  blow_up.declare(fields);
}

void OwnBodyOptions::validate(const std::string& path) const {
  if (observation.empty())
    Setting{Value::Array(), join_key(path, "observation")}.refuse(
        "a list of some arrays or sensors");
  if (!gait || !feet || gait->phases.size() == feet->size()) return;
  throw KeyError(join_key(path, "gait.phases"), fmt::format("the gait has {} phases, for {} feet",
                                                            gait->phases.size(), feet->size()));
}

Names OwnBodyOptions::error_metrics() const {
  Names names;
  for (const auto& [name, term] : rewards) {
    if (term.tracks_command()) names.push_back(names.empty() ? "command_error" : name + "_error");
  }
  return names;
}

EnvMetadata OwnBodyOptions::metadata() const {
  Names terms, costs = error_metrics();
  for (const auto& [name, term] : rewards) terms.push_back(name);
  if (!healthy.empty()) costs.emplace_back(fall_metric);
  EnvMetadata metadata = with_blow_ups(std::move(terms), std::move(costs));
  metadata.centres_actions = action && !action->scale.empty();
  return metadata;
}

std::optional<std::string> OwnBodyOptions::renderer_id() const {
  return "rltrain_bridge.model_renderer:make";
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
