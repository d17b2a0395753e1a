// What kind of robot a model is, found by reading it and by letting it stand.
#pragma once

#include <array>

#include "base/matrix.hpp"
#include "base/os/file.hpp"
#include "base/text/strings.hpp"
#include "env/mujoco/floating_base.hpp"

namespace rltrain {

struct Foot {
  std::string name;  // Of its geom, or else of its body.
  double x, y;       // In the base's frame.
  double height;     // Of its sole, above z = 0.
};

/// A floating base that stands on its feet, held up by position actuators.
struct Legs {
  FloatingBase base;
  std::vector<Foot> feet;
  double standing_z;  // The base's height above z = 0.
  double leg_length;  // The base's height above the soles.
  double mass;
  double stiffness;  // The actuators' median kp.
  /// The joints that the base carries, as slices of `qpos` and `qvel`.
  Range angles, speeds;
  std::vector<double> pose;  // Those joints' starting positions.
  /// Whether any other body, such as a ball, can move.
  bool has_company;
};

/// A chain of driven joints that is fixed to the world.
struct Arm {
  std::string tip;  // The array of its tip's position.
  /// A box that holds the middle half, along each axis, of where the tip goes when every joint
  /// moves up to `swing` from its start.
  std::vector<double> low, high;
  static constexpr double swing = 0.8;
  bool has_position_actuators;
};

struct ModelSurvey {
  Names sensors;  // Those with a name.
  double largest_control = 0;
  double timestep = 0, gravity = 0;
  std::optional<std::string> keyframe;
  std::optional<Legs> legs;
  std::optional<Arm> arm;
  /// Why a model with a floating base and position actuators has no `legs`.
  std::string obstacle;
};

/// If `keyframe` is unset, it chooses one. Throws KeyError.
ModelSurvey survey_model(const Path& model, const std::optional<std::string>& keyframe);

}  // namespace rltrain
