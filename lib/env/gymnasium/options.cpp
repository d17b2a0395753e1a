#include "env/gymnasium/options.hpp"

#include <fmt/format.h>

#include "base/text/json.hpp"
#include "config/key_error.hpp"
#include "env/gymnasium/remote.hpp"

namespace rltrain {

void GymnasiumOptions::declare_source(Fields& fields) {
  declare_recipe(fields, {.id = "Name-v0 or my_module:Name-v0, as gymnasium.make takes it; or a "
                                "class or function, as my_module:Name or file.py:Name",
                          .wrappers = "Gymnasium wrappers"});
  fields.add("vector", vector_,
             "Train on one vector environment of `count` copies: the id's vector entry point, or a "
             "class or function that takes num_envs");
  declare_observe(fields);
  fields.choice("preset", preset_, {"atari"},
                "The standard preprocessing; evaluation scores whole, unclipped games");
  declare_interpreter(fields);
  fields.add("find_masks", find_masks_,
             "Also obey action_masks() or an observation part action_mask; unset: a new run does");
  fields.add("ignore_masks", ignore_masks_, "Obey no masks at all, not even info's action_mask");
  declare_seeding(fields);
}

void GymnasiumOptions::validate(const std::string& path) const {
  PythonOptions::validate(path);
  if (!is_vector()) return;
  const auto refuse = [&](const std::string& key, const char* hint) {
    throw KeyError(key, fmt::format("'{}' cannot be used with a vector environment", key), hint);
  };
  if (time_limit) refuse(join_key(path, "time_limit"), "let it truncate its own episodes");
  if (action_repeat > 1) refuse(join_key(path, "action_repeat"), "repeat them in its own step");
  if (preset_) refuse(join_key(path, "preset"), "remove env.vector");
  for (const VariedConstant& constant : variation.constants(true, path))
    refuse(constant.key, "its copies start their episodes out of rltrain's reach");
}

Value GymnasiumOptions::survey(double timeout) const {
  Bridge bridge(interpreter(), timeout);
  return parse_json(bridge.ask(Bridge::Request::survey, to_json(recipe())));
}

Value GymnasiumOptions::start_settings() const {
  Value settings = PythonOptions::start_settings();
  settings.set("find_masks", find_masks_.value_or(true));
  return settings;
}

Value GymnasiumOptions::recipe() const {
  Value recipe = PythonOptions::recipe();
  if (is_vector()) recipe.set("vector", true);
  if (preset_) recipe.set("preset", *preset_);
  if (ignore_masks_.value_or(false)) {
    recipe.set("ignore_masks", true);
  } else if (find_masks_.value_or(false)) {
    recipe.set("find_masks", true);
  }
  return recipe;
}

Value GymnasiumOptions::recipe_for(const EnvRequest& request) const {
  Value recipe = PythonOptions::recipe_for(request);
  if (is_vector() && request.purpose == EnvPurpose::training) recipe.set("steps_together", true);
  if (request.needs_goals) recipe.set("needs_goals", true);
  Value::Array info_keys;
  for (const auto& [name, width] : request.info_keys)
    info_keys.emplace_back(Value::Array{name, width});
  recipe.set("info_keys", info_keys);
  return recipe;
}

std::unique_ptr<Environment> GymnasiumOptions::create_bare(const EnvRequest& request) const {
  return std::make_unique<RemoteEnvironment>(interpreter(), recipe_for(request), processes(),
                                             request);
}

VideoRecorder GymnasiumOptions::record_bare_video(double timeout) const {
  Value recipe = recipe_for({});
  recipe.set("record_video", true);
  auto remote =
      std::make_unique<RemoteEnvironment>(interpreter(), recipe, 1, EnvRequest{1, timeout});
  Bridge& bridge = remote->first_bridge();
  return {std::move(remote),
          [&bridge] { return std::string(bridge.ask(Bridge::Request::encode_gif)); }};
}

}  // namespace rltrain
