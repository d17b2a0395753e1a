// The cart and pole of Barto, Sutton and Anderson (1983), without friction, by Euler's method.
#include <cmath>
#include <numbers>

#include "env/native.hpp"
#include "env/task.hpp"

namespace rltrain {
namespace {

struct CartPole {
  struct State {
    double position, velocity, angle, spin;
  };
  static constexpr std::size_t time_limit = 500;

  double gravity = 9.8;
  double masscart = 1;
  double masspole = 0.1;
  double length = 0.5;
  double force_mag = 10;
  double tau = 0.02;
  double x_threshold = 2.4;
  double theta_threshold_radians = std::numbers::pi / 15;
  bool hide_velocities = false;

  void declare(Fields& fields) {
    fields.add("hide_velocities", hide_velocities, "Observe only the position and the angle");
    fields.add("gravity", gravity, "In m/s^2");
    fields.add("masscart", masscart, "The cart's mass, in kg").above(0);
    fields.add("masspole", masspole, "The pole's mass, in kg").above(0);
    fields.add("length", length, "Half the pole's length, in m").above(0);
    fields.add("force_mag", force_mag, "The force on the cart, in N").at_least(0);
    fields.add("tau", tau, "Seconds in a step").above(0);
    fields
        .add("x_threshold", x_threshold, "The cart's distance from the centre that ends an episode")
        .above(0);
    fields
        .add("theta_threshold_radians", theta_threshold_radians,
             "The pole's angle that ends an episode")
        .above(0);
  }

  Spaces spaces() const {
    return {{{"observation", {hide_velocities ? 2U : 4U}}}, {{.choices = 2}}};
  }

  State start(Random& random) const {
    const auto nudge = [&] { return random.uniform(-0.05, 0.05); };
    return {nudge(), nudge(), nudge(), nudge()};
  }

  static double angle(const State& s) { return s.angle; }

  StepResult step(State& s, std::span<const float> action, SinCos pole) const {
    const auto [sine, cosine] = pole;
    const double mass = masscart + masspole;
    const double pole_share = masspole / mass;
    // The cart's acceleration if the pole's angular velocity did not change.
    const double drive =
        (2 * action[0] - 1) * force_mag / mass + pole_share * length * s.spin * s.spin * sine;
    const double spin_rate =
        (gravity * sine - drive * cosine) / (length * (4.0 / 3 - pole_share * cosine * cosine));
    const double acceleration = drive - pole_share * length * spin_rate * cosine;
    s = {s.position + tau * s.velocity, s.velocity + tau * acceleration, s.angle + tau * s.spin,
         s.spin + tau * spin_rate};
    return {1, std::abs(s.position) > x_threshold || std::abs(s.angle) > theta_threshold_radians};
  }

  void observe(const State& s, std::span<float> observation, SinCos) const {
    if (hide_velocities) return write_observation(observation, s.position, s.angle);
    write_observation(observation, s.position, s.velocity, s.angle, s.spin);
  }
};

}  // namespace

std::unique_ptr<TaskOptions> cart_pole() { return std::make_unique<TaskOptionsFor<CartPole>>(); }

}  // namespace rltrain
