#pragma once

#include "env/gymnasium/python_options.hpp"

namespace rltrain {

/// The defaults that `env.preset = "atari"` implies.
inline constexpr const char* atari_defaults = "env = { frame_stack = 4, reward_clip = 1 }";

class GymnasiumOptions final : public PythonOptions {
 public:
  EnvMetadata metadata() const override { return {.has_undeclared_metrics = true}; }
  Value start_settings() const override;
  bool is_vector() const override { return vector_.value_or(false); }
  bool has_preset() const override { return preset_.has_value(); }

  /// What survey.py finds out, for `rltrain init`.
  Value survey(double timeout) const;

 private:
  void declare_source(Fields& fields) override;
  Value recipe() const override;
  Value recipe_for(const EnvRequest& request) const override;

  std::optional<bool> vector_;
  std::optional<std::string> preset_;
  bool find_masks_ = true;
  std::optional<bool> ignore_masks_;
};

}  // namespace rltrain
