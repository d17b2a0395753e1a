#pragma once

#include "env/options.hpp"
#include "env/working_directory.hpp"

namespace rltrain {

inline constexpr const char* default_python = "python3";

/// The config that lies beneath one that names this `env.preset`.
inline constexpr const char* atari_defaults = "env = { frame_stack = 4, reward_clip = 1 }";

class GymnasiumOptions final : public EnvOptions {
 public:
  std::string foreign_code() const override;
  Value start_settings() const override;
  void validate(const std::string& path) const override;
  bool is_remote() const override { return true; }
  bool reports_each_step() const override { return true; }
  bool is_vector() const override { return vector_.value_or(false); }
  bool has_train_wrappers() const override { return train_wrappers_.has_value(); }

  /// What survey.py finds out, for `rltrain init`.
  Value survey(double timeout) const;

 private:
  void declare_source(Fields& fields) override;
  std::unique_ptr<Environment> create_bare(const EnvRequest& request) const override;
  VideoRecorder record_bare_video(double timeout) const override;

  /// What the config says about making one environment.
  Value recipe() const;
  /// That, and what else Python needs to know for this request.
  Value recipe_for(const EnvRequest& request) const;
  /// `python_`, as a path if it is a name that `python_directory_` has.
  std::string interpreter() const;

  Value options_ = Value::table();
  Value::Array wrappers_;
  std::optional<Value::Array> train_wrappers_;
  std::optional<bool> vector_;
  std::optional<Names> observe_;
  std::optional<std::string> preset_;
  std::string python_ = default_python;
  std::optional<Path> python_directory_;
  WorkingDirectory working_directory_;
  std::vector<Path> path_;
  std::optional<bool> find_masks_, seed_globals_;
  std::size_t processes_ = 1;
};

}  // namespace rltrain
