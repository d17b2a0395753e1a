#include "env/gymnasium/pettingzoo.hpp"

namespace rltrain {

void PettingZooOptions::declare_source(Fields& fields) {
  declare_recipe(fields, {.id = "A function or a class that gives a Parallel or an AEC "
                                "environment, as my_module:name or file.py:name",
                          .wrappers = "PettingZoo wrappers"});
  declare_observe(fields);
  declare_interpreter(fields);
  declare_seeding(fields);
}

Value PettingZooOptions::recipe_for(const EnvRequest& request) const {
  Value recipe = PythonOptions::recipe_for(request);
  recipe.set("multi_agent", true);
  recipe.set("needs_state", request.needs_state);
  recipe.set("needs_teachers", request.needs_teachers);
  return recipe;
}

}  // namespace rltrain
