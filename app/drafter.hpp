#pragma once

#include "train/init/recommend.hpp"
#include "train/setup/plan.hpp"

namespace rltrain {

/// Probes an environment that the command line names, and writes configs that suit it.
class Drafter {
 public:
  static constexpr const char* name_help =
      "A native or Gymnasium id, module:Name or file.py:Name of a class or function, a plug-in "
      "(.so) or a MuJoCo model (.xml)";

  /// `overrides` go over every config. Paths are written relative to the directory of `file`.
  Drafter(std::string name, Value overrides, std::optional<std::string> algorithm,
          const Path& file);

  /// Plans a run of the recommended config, which it first gives up hindsight for if that is
  /// refused. Call it before `write`. Throws if the config cannot run.
  Plan plan();
  /// The recommended settings, or those on another recipe, with `changes` and then the overrides.
  /// It has no length yet. Throws UsageError if the recipe does not suit the actions.
  CommentedConfig write(std::optional<Recipe> recipe = {},
                        const Value& changes = Value::table()) const;
  Value read_back(const CommentedConfig& config) const;
  Config resolve(const CommentedConfig& config) const;
  GivenChoices given() const;
  /// False if episodes may have no time limit.
  bool knows_time_limit() const;

  EnvProfile profile;
  /// Set by `plan`: the time of a step among as many copies as that run has.
  double seconds_per_step = 0;

 private:
  std::string from_config(const Path& file) const;
  Value anchor_files(Value layer) const;
  Config resolve_draft() const;
  void name_environment();
  void name_model();
  void name_python();

  std::string name_;
  Value overrides_;
  std::optional<std::string> algorithm_;
  Path file_, directory_;
  CommentedConfig named_;  // Only the environment.
  std::shared_ptr<EnvOptions> probed_;
  bool walks_ = false, may_relabel_ = true, has_registered_limit_ = false;
};

}  // namespace rltrain
