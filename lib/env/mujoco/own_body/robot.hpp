#pragma once

#include "env/mujoco/own_body/actuation.hpp"
#include "env/mujoco/own_body/model_variation.hpp"
#include "env/mujoco/own_body/observer.hpp"
#include "env/mujoco/own_body/rewards.hpp"
#include "env/mujoco/own_body/signals.hpp"

namespace rltrain {

/// One copy of Mujoco-v0. Its members hold views of each other, so it cannot move.
class Robot {
 public:
  struct Outcome {
    double reward;
    DoneType done;
  };

  /// Throws KeyError.
  Robot(const OwnBodyOptions& options, const Physics& physics);
  Robot(const Robot&) = delete;
  Robot& operator=(const Robot&) = delete;

  Spaces spaces() const;
  const Simulation& body() const { return *body_; }
  ModelVariation& variation() { return variation_; }

  void seed(Seed seed);
  void start_episode();
  /// If `has_blown_up` afterwards, there is nothing to observe.
  Outcome step(std::span<const float> action);
  bool has_blown_up() const { return has_blown_up_; }
  /// Call it last in a step: it adds the sensors' noise, which rewards and limits must not read.
  void observe(std::span<float> row);
  /// The previous episode's.
  Value metrics() const;

  std::string save() const;
  void load(std::string_view state);

 private:
  /// Brings what the options read up to date.
  void sense();
  void push(const PushOptions& push);
  bool is_healthy() const;

  const OwnBodyOptions& options_;
  std::optional<std::size_t> keyframe_;
  std::unique_ptr<Simulation> body_;
  std::optional<FloatingBase> base_;
  double seconds_;  // In a step.
  Catalog catalog_;
  ModelVariation variation_;
  Actuation actuation_;
  Signals signals_;
  Observer observer_, privileged_;
  Rewards rewards_;
  std::vector<std::span<double>> noisy_starts_, limited_;  // For reset_noise and healthy.

  std::uint64_t elapsed_ = 0;
  Random random_;
  bool has_blown_up_ = false, has_fallen_ = false;  // In the latest step.
  Rewards::Episode previous_;
  std::uint64_t previous_length_ = 0;
};

}  // namespace rltrain
