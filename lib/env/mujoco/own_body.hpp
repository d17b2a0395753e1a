// Mujoco-v0: a task that is defined entirely by its `env.options`. Each `of` string is parsed as a
// Selection.
#pragma once

#include <array>

#include "env/mujoco/blow_up.hpp"
#include "env/native.hpp"

namespace rltrain {

struct ObservationTerm : Options {
  std::string of;
  std::optional<double> clip;

  void declare(Fields& fields) override;
};

struct RewardTerm : Options {
  enum class Norm { none, l1, l2, squared };

  std::optional<std::string> of;
  double weight = 1;
  Norm norm = Norm::none;
  bool rate = false;
  /// A constant target: one number for all elements, or one for each. `target_of` instead names
  /// another Selection as the target.
  std::vector<double> target;
  std::optional<std::string> target_of;

  void declare(Fields& fields) override;
  void validate(const std::string& path) const override;
};

struct HealthLimit : Options {
  std::string of;
  std::array<double, 2> within{};

  void declare(Fields& fields) override;
};

template <class T>
using Named = std::vector<std::pair<std::string, T>>;

class OwnBodyOptions final : public TaskOptions {
 public:
  OwnBodyOptions();

  void declare(Fields& fields) override;
  std::unique_ptr<NativeEnvironment> create(std::size_t num_envs) const override;
  EnvMetadata metadata() const override;
  std::optional<std::string> renderer_id() const override;
  Value renderer_arguments() const override;

  Path model_file() const;

  std::string model;
  std::size_t frame_skip = 1;
  std::size_t max_episode_steps = 1000;
  std::optional<std::string> keyframe;
  std::vector<ObservationTerm> observation;
  Named<double> reset_noise;
  Named<RewardTerm> rewards;
  Named<HealthLimit> healthy;
  BlowUpOptions blow_up;
};

struct ModelOutline {
  Names sensors;  // The sensors that have a name.
  double largest_control = 0;
};

/// Throws KeyError.
ModelOutline outline_model(const Path& model);

}  // namespace rltrain
