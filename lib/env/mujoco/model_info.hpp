// The structure of a MuJoCo model, as plain data. An object's index is its MuJoCo id, and an
// unnamed object has an empty name.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace rltrain {

struct ModelInfo {
  struct Body {
    std::string name;
    std::size_t parent;
    std::size_t root;  // The child of the world that it hangs from.
    double mass;
  };

  struct Joint {
    enum class Type { free, ball, slide, hinge };  // In MuJoCo's order.

    std::string name;
    Type type;
    std::size_t body;
    std::size_t qpos, qvel;  // Where its numbers start.
  };

  struct Geom {
    std::string name;
    std::size_t body;
    bool collides;
    bool is_terrain;  // A plane or a height field.
  };

  struct Site {
    std::string name;
    std::size_t body;
  };

  /// One number of `ctrl`.
  struct Control {
    double low, high;  // Equal if there is no ctrlrange.
    std::optional<std::size_t> joint;
    /// A position actuator's kp. Unset for any other actuator.
    std::optional<double> stiffness;
  };

  /// A number of the model that a simulation can change, such as body.trunk.mass.
  struct Parameter {
    std::string kind, object, property;
    double value;
    /// False for a free joint: damping every joint is not meant to add drag to the whole body.
    bool matches_patterns = true;
  };

  std::vector<Body> bodies;
  std::vector<Joint> joints;
  std::vector<Geom> geoms;
  std::vector<Site> sites;
  std::vector<Control> controls;
  std::vector<Parameter> parameters;
  std::vector<std::string> keyframes;
  /// The joint or the actuator that each number of these arrays belongs to.
  std::vector<std::string> qpos_labels, qvel_labels, ctrl_labels;
  double timestep = 0;
  double gravity = 0;  // Downward.
};

}  // namespace rltrain
