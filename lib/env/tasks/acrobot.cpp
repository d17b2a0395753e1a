// The acrobot of Sutton and Barto (1998, section 11.3), integrated with one RK4 step.
#include <algorithm>
#include <cmath>
#include <numbers>

#include "env/native.hpp"
#include "env/task.hpp"

namespace rltrain {
namespace {

using std::numbers::pi;

struct Acrobot {
  /// The shoulder's angle is measured from straight down, and the elbow's from the upper arm.
  struct State {
    double shoulder, elbow, shoulder_spin, elbow_spin;

    State plus(double time, const State& rate) const {
      return {shoulder + time * rate.shoulder, elbow + time * rate.elbow,
              shoulder_spin + time * rate.shoulder_spin, elbow_spin + time * rate.elbow_spin};
    }
  };
  static constexpr std::size_t time_limit = 500;

  double gravity = 9.8;
  double dt = 0.2;
  double link_length_1 = 1;
  double link_mass_1 = 1;
  double link_mass_2 = 1;
  double link_com_pos_1 = 0.5;
  double link_com_pos_2 = 0.5;
  double link_moi = 1;
  double max_vel_1 = 4 * pi;
  double max_vel_2 = 9 * pi;

  void declare(Fields& fields) {
    fields.add("gravity", gravity, "In m/s^2");
    fields.add("dt", dt, "Seconds in a step").above(0);
    fields.add("link_length_1", link_length_1, "The upper link's length, in m").above(0);
    fields.add("link_mass_1", link_mass_1, "The upper link's mass, in kg").above(0);
    fields.add("link_mass_2", link_mass_2, "The lower link's mass, in kg").above(0);
    fields.add("link_com_pos_1", link_com_pos_1,
               "From the shoulder to the upper link's centre of mass");
    fields.add("link_com_pos_2", link_com_pos_2,
               "From the elbow to the lower link's centre of mass");
    fields.add("link_moi", link_moi, "Each link's moment of inertia").above(0);
    fields.add("max_vel_1", max_vel_1, "Limit on the shoulder's speed, in rad/s").above(0);
    fields.add("max_vel_2", max_vel_2, "Limit on the elbow's speed, in rad/s").above(0);
  }

  Spaces spaces() const { return {{{"observation", {6}}}, {{.choices = 3}}}; }

  State start(Random& random) const {
    const auto nudge = [&] { return random.uniform(-0.1, 0.1); };
    return {nudge(), nudge(), nudge(), nudge()};
  }

  /// Solves M(q) q'' = f(q, q') for the two joints.
  State rate(const State& s, double torque) const {
    const double coupling = link_mass_2 * link_length_1 * link_com_pos_2;
    const double m22 = link_mass_2 * link_com_pos_2 * link_com_pos_2 + link_moi;
    const double m12 = m22 + coupling * std::cos(s.elbow);
    const double m11 = link_mass_1 * link_com_pos_1 * link_com_pos_1 + link_moi +
                       link_mass_2 * link_length_1 * link_length_1 + 2 * m12 - m22;
    const double swing = coupling * std::sin(s.elbow);
    const double lower_weight =
        gravity * link_mass_2 * link_com_pos_2 * std::sin(s.shoulder + s.elbow);
    const double upper_weight = gravity *
                                (link_mass_1 * link_com_pos_1 + link_mass_2 * link_length_1) *
                                std::sin(s.shoulder);
    const double f1 =
        swing * s.elbow_spin * (s.elbow_spin + 2 * s.shoulder_spin) - upper_weight - lower_weight;
    const double f2 = torque - swing * s.shoulder_spin * s.shoulder_spin - lower_weight;
    const double determinant = m11 * m22 - m12 * m12;
    return {s.shoulder_spin, s.elbow_spin, (m22 * f1 - m12 * f2) / determinant,
            (m11 * f2 - m12 * f1) / determinant};
  }

  StepResult step(State& s, std::span<const float> action) const {
    const double torque = action[0] - 1;
    const State k1 = rate(s, torque);
    const State k2 = rate(s.plus(dt / 2, k1), torque);
    const State k3 = rate(s.plus(dt / 2, k2), torque);
    const State k4 = rate(s.plus(dt, k3), torque);
    s = s.plus(dt / 6, k1.plus(2, k2).plus(2, k3).plus(1, k4));
    s = {std::remainder(s.shoulder, 2 * pi), std::remainder(s.elbow, 2 * pi),
         std::clamp(s.shoulder_spin, -max_vel_1, max_vel_1),
         std::clamp(s.elbow_spin, -max_vel_2, max_vel_2)};
    const bool is_up = -std::cos(s.shoulder) - std::cos(s.shoulder + s.elbow) > 1;
    return {is_up ? 0.0 : -1.0, is_up};
  }

  void observe(const State& s, std::span<float> observation) const {
    write_observation(observation, std::cos(s.shoulder), std::sin(s.shoulder), std::cos(s.elbow),
                      std::sin(s.elbow), s.shoulder_spin, s.elbow_spin);
  }
};

}  // namespace

std::unique_ptr<TaskOptions> acrobot() { return std::make_unique<TaskOptionsFor<Acrobot>>(); }

}  // namespace rltrain
