// The [env.curriculum] and [env.randomize] tables: constants that change from episode to episode.
#pragma once

#include <memory>

#include "config/fields.hpp"
#include "env/environment.hpp"

namespace rltrain {

struct VariedConstant {
  std::string name;
  std::string key;  // In the config.
  /// A curriculum's ramp, or with `is_drawn` the two ends of a uniform draw.
  Schedule range;
  bool is_drawn = false;
  /// The config wrote both ends as integers.
  bool is_whole = false;
};

using VariedConstants = std::vector<VariedConstant>;

class VariationOptions {
 public:
  void declare(Fields& fields);
  void validate(const std::string& path) const;

  /// An evaluation has only the curriculum's constants, each at its final value.
  VariedConstants constants(bool is_training, const std::string& path = "env") const;

 private:
  Value curriculum_, randomize_;  // Null if unset.
};

/// Gives each episode of `inner` its values of `constants`, through Environment::set_constants.
std::unique_ptr<Environment> vary_constants(std::unique_ptr<Environment> inner,
                                            std::size_t num_envs, VariedConstants constants);

}  // namespace rltrain
