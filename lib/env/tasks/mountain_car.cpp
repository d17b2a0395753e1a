// Moore's (1990) car on the hill sin(3x), with three discrete actions or a continuous throttle.
#include <algorithm>
#include <cmath>

#include "env/native.hpp"
#include "env/task.hpp"

namespace rltrain {
namespace {

struct Valley {
  struct State {
    double position, velocity;
  };
  static constexpr double left_wall = -1.2;
  static constexpr double right_wall = 0.6;

  double goal_position;
  double goal_velocity = 0;
  double gravity = 0.0025;
  double max_speed = 0.07;

  explicit Valley(double goal) : goal_position(goal) {}

  void declare(Fields& fields) {
    fields.add("gravity", gravity, "Gravity's acceleration on the steepest slope, per step");
    fields.add("max_speed", max_speed, "Limit on the distance covered in a step").above(0);
    fields.add("goal_position", goal_position, "Where the flag stands").at_most(right_wall);
    fields.add("goal_velocity", goal_velocity, "The minimum velocity at the flag");
  }

  State start(Random& random) const { return {random.uniform(-0.6, -0.4), 0}; }

  /// The valley's height is a sine of this.
  static double angle(const State& s) { return 3 * s.position; }

  /// Returns whether the car is at the goal.
  bool drive(State& s, double push, SinCos hill) const {
    s.velocity = std::clamp(s.velocity + push - gravity * hill.cosine, -max_speed, max_speed);
    s.position = std::clamp(s.position + s.velocity, left_wall, right_wall);
    if (s.position == left_wall) s.velocity = std::max(s.velocity, 0.0);
    return s.position >= goal_position && s.velocity >= goal_velocity;
  }

  void observe(const State& s, std::span<float> observation, SinCos) const {
    write_observation(observation, s.position, s.velocity);
  }
};

struct MountainCar : Valley {
  static constexpr std::size_t time_limit = 200;
  double force = 0.001;

  MountainCar() : Valley(0.5) {}

  void declare(Fields& fields) {
    fields.add("force", force, "The engine's acceleration, per step").at_least(0);
    Valley::declare(fields);
  }

  Spaces spaces() const { return {{{"observation", {2}}}, {{.choices = 3}}}; }

  StepResult step(State& s, std::span<const float> action, SinCos hill) const {
    return {-1, drive(s, (action[0] - 1) * force, hill)};
  }
};

struct ContinuousMountainCar : Valley {
  static constexpr std::size_t time_limit = 999;
  double power = 0.0015;

  ContinuousMountainCar() : Valley(0.45) {}

  void declare(Fields& fields) {
    fields.add("power", power, "The acceleration at full throttle, per step").at_least(0);
    Valley::declare(fields);
  }

  Spaces spaces() const { return {{{"observation", {2}}}, {{.low = {-1}, .high = {1}}}}; }

  StepResult step(State& s, std::span<const float> action, SinCos hill) const {
    const double throttle = action[0];
    const bool arrived = drive(s, throttle * power, hill);
    return {(arrived ? 100 : 0) - 0.1 * throttle * throttle, arrived};
  }
};

}  // namespace

std::unique_ptr<TaskOptions> mountain_car() {
  return std::make_unique<TaskOptionsFor<MountainCar>>();
}

std::unique_ptr<TaskOptions> continuous_mountain_car() {
  return std::make_unique<TaskOptionsFor<ContinuousMountainCar>>();
}

}  // namespace rltrain
