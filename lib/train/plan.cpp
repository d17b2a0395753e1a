#include "train/plan.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "config/key_error.hpp"

namespace rltrain {
namespace {

Spaces ask_for_spaces(const Config& config) {
  Spaces spaces = create_environment(config, *config.env, 1)->spaces();
  for (const auto& [name, env] : config.splits) {
    if (env != config.env)
      require_same_shapes(spaces, create_environment(config, *env, 1)->spaces(),
                          "eval.splits." + name);
  }
  return spaces;
}

std::vector<std::shared_ptr<const OptimizerOptions>> assign_optimizers(
    const Config& config, const ParameterLayout& layout) {
  Names names;
  std::vector<std::shared_ptr<const OptimizerOptions>> optimizers;
  for (const ParameterGroup& group : layout.groups()) {
    names.push_back(group.name);
    const auto own = config.optimizer_groups.find(group.name);
    optimizers.push_back(own != config.optimizer_groups.end() ? own->second : config.optimizer);
  }
  for (const auto& [name, options] : config.optimizer_groups) {
    if (std::ranges::find(names, name) != names.end()) continue;
    throw KeyError("optimizer.groups." + name,
                   fmt::format("{} has no parameter group '{}'", config.algorithm->kind, name),
                   offer_names(names, name), KeyError::Fault::unknown_key);
  }
  return optimizers;
}

}  // namespace

Plan make_plan(Config config, const std::optional<Spaces>& saved_spaces) {
  try {
    Spaces spaces = saved_spaces ? *saved_spaces : ask_for_spaces(config);
    Architecture architecture(
        config.network, spaces,
        config.algorithm->network_request(spaces, !config.optimizer_groups.empty()));
    auto optimizers = assign_optimizers(config, architecture.layout());
    for (const std::string& name : architecture.unused_layers()) {
      config.notices.push_back(fmt::format("no output needs layer '{}', so it is left out", name));
    }
    return {std::move(config), std::move(spaces), std::move(architecture), std::move(optimizers)};
  } catch (const KeyError& error) {
    throw locate(error, config.resolved);
  }
}

void require_backend(const Plan& plan) {
  try {
    plan.architecture.require_backend();
  } catch (const KeyError& error) {
    throw locate(error, plan.config.resolved);
  }
}

std::unique_ptr<Environment> create_environment(const Config& config, const EnvOptions& env,
                                                std::size_t slots) {
  try {
    return env.create({slots, config.sync->timeout});
  } catch (const Failure& failure) {
    throw Failure(fmt::format("{} failed to start: {}", env.id, failure.what()));
  }
}

void require_same_shapes(const Spaces& trained, const Spaces& env, const std::string& key) {
  if (trained.suit(env)) return;
  throw KeyError(key, fmt::format("'{}' has {}, but the policy is for {}", key, describe(env),
                                  describe(trained)));
}

}  // namespace rltrain
