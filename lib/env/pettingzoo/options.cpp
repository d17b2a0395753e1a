#include "env/pettingzoo/options.hpp"

#include "env/pettingzoo/remote.hpp"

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
  recipe.set("turn_limit", encode(request.turn_limit));
  recipe.set("bytes_as_floats", bytes_as_floats.value_or(false));
  recipe.set("record_video", request.records_video);
  return recipe;
}

std::unique_ptr<MultiAgentEnvironment> PettingZooOptions::create_bare_multi_agent(
    const EnvRequest& request) const {
  return std::make_unique<RemoteAgents>(interpreter(), recipe_for(request), processes(), request);
}

}  // namespace rltrain
