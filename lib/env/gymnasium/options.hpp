#pragma once

#include "env/gymnasium/python_options.hpp"

namespace rltrain {

/// The config that lies beneath one that names this `env.preset`.
inline constexpr const char* atari_defaults = "env = { frame_stack = 4, reward_clip = 1 }";

class GymnasiumOptions final : public PythonOptions {
 public:
  Value start_settings() const override;
  void validate(const std::string& path) const override;
  bool is_vector() const override { return vector_.value_or(false); }

  /// What survey.py finds out, for `rltrain init`.
  Value survey(double timeout) const;

 private:
  void declare_source(Fields& fields) override;
  std::unique_ptr<Environment> create_bare(const EnvRequest& request) const override;
  VideoRecorder record_bare_video(double timeout) const override;
  Value recipe() const override;
  Value recipe_for(const EnvRequest& request) const override;

  std::optional<bool> vector_;
  std::optional<std::string> preset_;
  std::optional<bool> find_masks_, ignore_masks_;
};

}  // namespace rltrain
