#include "env/gymnasium/options.hpp"

#include <fmt/format.h>

#include "base/text/json.hpp"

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
             "Also obey action_masks() or an observation part action_mask");
  fields.add("ignore_masks", ignore_masks_, "Obey no masks at all, not even info's action_mask");
  declare_seeding(fields);
}

Value GymnasiumOptions::survey(double timeout) const {
  const auto interpreter = InterpreterPool::take(source(), {.timeout = timeout}, false);
  return parse_json(interpreter->bridge.ask(Bridge::Request::survey, to_json(recipe())));
}

Value GymnasiumOptions::start_settings() const {
  Value settings = PythonOptions::start_settings();
  settings.set("find_masks", find_masks_);
  return settings;
}

Value GymnasiumOptions::recipe() const {
  Value recipe = PythonOptions::recipe();
  if (is_vector()) recipe.set("vector", true);
  if (preset_) recipe.set("preset", *preset_);
  if (ignore_masks_.value_or(false)) {
    recipe.set("ignore_masks", true);
  } else if (find_masks_) {
    recipe.set("find_masks", true);
  }
  return recipe;
}

Value GymnasiumOptions::recipe_for(const EnvRequest& request) const {
  Value recipe = PythonOptions::recipe_for(request);
  if (is_vector() && request.purpose == EnvPurpose::training) recipe.set("steps_together", true);
  if (request.needs_goals) recipe.set("needs_goals", true);
  return recipe;
}

}  // namespace rltrain
