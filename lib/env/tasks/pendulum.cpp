// A uniform rod on a motor, by the semi-implicit Euler method. The angle is from upright.
#include <algorithm>
#include <cmath>
#include <numbers>

#include "env/native.hpp"
#include "env/task.hpp"

namespace rltrain {
namespace {

using std::numbers::pi;

struct Pendulum {
  struct State {
    double angle, spin;
  };
  static constexpr std::size_t time_limit = 200;

  double g = 10;
  double m = 1;
  double l = 1;
  double dt = 0.05;
  double max_speed = 8;
  double max_torque = 2;
  std::optional<bool> hide_velocities;

  void declare(Fields& fields) {
    fields.add("g", g, "Gravity, in m/s^2");
    fields.add("m", m, "The rod's mass, in kg").above(0);
    fields.add("l", l, "The rod's length, in m").above(0);
    fields.add("dt", dt, "Seconds in a step").above(0);
    fields.add("max_speed", max_speed, "Limit on the angular velocity, in rad/s").above(0);
    fields.add("max_torque", max_torque, "Limit on the action, in N m").above(0);
    fields.add("hide_velocities", hide_velocities,
               "Observe only the angle, which calls for a recurrent network");
  }

  Spaces spaces() const {
    const auto limit = static_cast<float>(max_torque);
    return {{{"observation", {hide_velocities.value_or(false) ? 2U : 3U}}},
            {{.low = {-limit}, .high = {limit}}}};
  }

  State start(Random& random) const { return {random.uniform(-pi, pi), random.uniform(-1, 1)}; }

  static double angle(const State& s) { return s.angle; }

  StepResult step(State& s, std::span<const float> action, SinCos rod) const {
    const double torque = action[0];
    const double lean = s.angle - 2 * pi * std::floor(s.angle / (2 * pi) + 0.5);
    const double cost = lean * lean + 0.1 * s.spin * s.spin + 0.001 * torque * torque;
    const double inertia = m * l * l / 3;
    const double weight_torque = m * g * l / 2 * rod.sine;
    s.spin = std::clamp(s.spin + dt * (weight_torque + torque) / inertia, -max_speed, max_speed);
    s.angle += dt * s.spin;
    return {-cost, false};
  }

  void observe(const State& s, std::span<float> observation, SinCos rod) const {
    write_observation(observation, rod.cosine, rod.sine);
    if (observation.size() > 2) write_observation(observation.last(1), s.spin);
  }
};

}  // namespace

std::unique_ptr<TaskOptions> pendulum() { return std::make_unique<TaskOptionsFor<Pendulum>>(); }

}  // namespace rltrain
