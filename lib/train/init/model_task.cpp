#include "train/init/model_task.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "config/codec.hpp"

namespace rltrain {
namespace {

using Keys = std::initializer_list<Value::Member>;

constexpr double control_seconds = 0.02;

/// To `digits` significant digits, for a person to read.
double rounded(double value, int digits = 2) {
  return std::stod(fmt::format("{:.{}g}", value, digits));
}

/// To thousandths. Adding 0 turns -0 into 0.
Value in_thousandths(std::vector<double> values) {
  for (double& value : values) value = std::round(1000 * value) / 1000 + 0.0;
  return encode(values);
}

Value between(double low, double high) { return Value::Array{low, high}; }

class TaskWriter {
 protected:
  TaskWriter(const ModelSurvey& survey, CommentedConfig& config)
      : survey_(survey),
        config_(config),
        frames_(std::max<std::int64_t>(std::llround(control_seconds / survey.timestep), 1)),
        seconds_(static_cast<double>(frames_) * survey.timestep) {}

  void set(const std::string& option, Value value, const std::string& reason) {
    config_.set("env.options." + option, std::move(value), reason);
  }
  void set(const std::string& option, Keys keys, const std::string& reason) {
    set(option, Value::table(keys), reason);
  }
  std::int64_t steps_in(double seconds) const { return std::llround(seconds / seconds_); }

  void write_clock(double episode_seconds) {
    set("frame_skip", frames_, fmt::format("the policy acts {:.3g} times a second", 1 / seconds_));
    set("max_episode_steps", steps_in(episode_seconds), fmt::format("{} seconds", episode_seconds));
  }

  const ModelSurvey& survey_;
  CommentedConfig& config_;
  std::int64_t frames_;
  double seconds_;  // In a step.
};

/// Following a velocity command. Lengths scale with the legs, and times with a pendulum as long as
/// the legs, so that a robot of any size gets a dynamically similar task.
class WalkWriter : TaskWriter {
 public:
  WalkWriter(const ModelSurvey& survey, const Legs& legs, CommentedConfig& config)
      : TaskWriter(survey, config),
        legs_(legs),
        swing_time_(std::sqrt(legs.leg_length / survey.gravity)),
        speed_(std::min(1.0, rounded(0.65 * legs.leg_length / swing_time_, 1))),
        lift_(rounded(0.25 * legs.leg_length)),
        height_(fmt::format("qpos[{}]", legs.base.qpos + 2)) {}

  void write() {
    config_.remark(
        fmt::format("It weighs {:.3g} kg, and stands {:.3g} m high on {} feet, so it "
                    "learns to follow a velocity.",
                    legs_.mass, legs_.leg_length, legs_.feet.size()));
    if (survey_.keyframe) set("keyframe", *survey_.keyframe, "it stands in this pose");
    write_clock(20);
    write_action();
    set("commands.speed",
        {{"low", Value::Array{-speed_, -speed_ / 2, -1.0}},
         {"high", Value::Array{speed_, speed_ / 2, 1.0}},
         {"every", steps_in(5)}},
        "forward and left in m/s, and turning in rad/s");
    write_gait();
    write_observation();
    write_rewards();
    set("healthy.upright", {{"of", "gravity[2]"}, {"within", between(-INFINITY, -0.5)}},
        "a tilt of 60 degrees is a fall");
    set("healthy.standing",
        {{"of", height_},
         {"within", between(rounded(legs_.standing_z - 0.6 * legs_.leg_length), INFINITY)}},
        "and so is sinking to 40% of its height");
    write_disturbances();
  }

 private:
  std::string slice(const char* array, Range range) const {
    return fmt::format("{}[{}:{}]", array, range.offset,
                       legs_.has_company ? std::to_string(range.end()) : "");
  }

  /// To push, a position actuator must aim beyond where its joint is.
  void write_action() {
    const double load = 2 * legs_.mass * survey_.gravity / static_cast<double>(legs_.feet.size());
    const double sag = std::min(0.6 * legs_.leg_length * load / legs_.stiffness, 1.0);
    set("action",
        {{"around", "keyframe"}, {"scale", rounded(0.5 + sag)}, {"delay", Value::Array{0, 1}}},
        fmt::format(
            "0.5 rad for a stride and {:.2g} for the load; a real robot may act a step late", sag));
  }

  /// Each foot alternates with its neighbours, along its side and across: a trot on four legs.
  void write_gait() {
    Value::Array names, phases;
    for (const Foot& foot : legs_.feet) {
      const auto ahead = std::ranges::count_if(legs_.feet, [&](const Foot& other) {
        return (other.y > 0) == (foot.y > 0) && other.x > foot.x;
      });
      names.emplace_back(foot.name);
      phases.emplace_back((ahead + (foot.y > 0 ? 1 : 0)) % 2 == 0 ? 0.0 : 0.5);
    }
    set("feet", names, "these touch the ground as it stands");
    set("gait", {{"period", rounded(2.6 * swing_time_)}, {"phases", phases}, {"lift", lift_}},
        "neighbouring feet alternate, at a pace that suits the legs' length");
  }

  void write_observation() {
    const auto noisy = [](const std::string& of, double noise) {
      return Value::table({{"of", of}, {"noise", noise}});
    };
    set("observation",
        Value::Array{noisy("angular_velocity", 0.2), noisy("gravity", 0.05),
                     noisy(slice("qpos", legs_.angles), 0.01),
                     noisy(slice("qvel", legs_.speeds), 1.0), "last_action", "commands.speed",
                     "gait.clock"},
        "what an IMU and joint encoders measure, with their noise");
    set("privileged", Value::Array{"velocity", height_, "feet.contact", "feet.height"},
        "hard to measure on a robot, so only the critic reads these");
  }

  void write_rewards() {
    const double length = legs_.leg_length, feet = static_cast<double>(legs_.feet.size());
    const auto cost = [this](const std::string& name, const std::string& of, double weight,
                             const std::string& reason, Keys more = {}) {
      Value term = Value::table({{"of", of}, {"norm", "squared"}});
      for (const auto& [key, value] : more) term.set(key, value);
      term.set("weight", -rounded(weight));
      set("rewards." + name, term, reason);
    };
    set("rewards.track",
        {{"of", "velocity[:2]"},
         {"target", "commands.speed[:2]"},
         {"norm", "exp"},
         {"sigma", rounded(0.25 * speed_ * speed_)},
         {"weight", 1.5}},
        "the task; its mean distance is command_error");
    set("rewards.turn",
        {{"of", "angular_velocity[2]"},
         {"target", "commands.speed[2]"},
         {"norm", "exp"},
         {"sigma", 0.25},
         {"weight", 0.5}},
        "the same for turning");
    set("rewards.alive", Keys{{"weight", 1.0}}, "pays for staying up");
    cost("rhythm", "feet.contact", 1 / feet, "against hopping", {{"target", "gait.contact"}});
    if (std::ranges::all_of(legs_.feet,
                            [&](const Foot& foot) { return std::abs(foot.height) < lift_ / 2; }))
      cost("lift", "feet.height", 2 / (feet * lift_ * lift_), "against shuffling",
           {{"target", "gait.height"}});
    cost("height", height_, 5 / (length * length), "against crouching",
         {{"target", rounded(legs_.standing_z, 3)}});
    cost("level", "gravity[:2]", 5, "keeps the base level");
    cost("bounce", "velocity[2]", 1 / (speed_ * speed_), "keeps it from bouncing");
    cost("rock", "angular_velocity[:2]", 0.05, "and from rocking");
    cost("pose", slice("qpos", legs_.angles), 0.1, "keeps the legs near the keyframe",
         {{"target", in_thousandths(legs_.pose)}});
    cost("jerk", "last_action", 0.05 * seconds_ * seconds_, "smooth targets spare the motors",
         {{"rate", true}});
  }

  void write_disturbances() {
    set("reset_noise", Keys{{slice("qpos", legs_.angles), 0.05}}, "so that episodes differ");
    set("push", {{"every", steps_in(4)}, {"speed", speed_ / 2}}, "so that it learns to recover");
    config_.set("env.randomize",
                Value::table({{"body.*.mass_scale", between(0.9, 1.25)},
                              {"geom.*.friction", between(0.5, 1.25)},
                              {"actuator.*.gain_scale", between(0.9, 1.1)}}),
                "no real robot equals its model");
  }

  const Legs& legs_;
  double swing_time_, speed_, lift_;
  std::string height_;  // The base's z.
};

class ReachWriter : TaskWriter {
 public:
  ReachWriter(const ModelSurvey& survey, CommentedConfig& config) : TaskWriter(survey, config) {}

  void write(const Arm& arm) {
    config_.remark(
        "It is an arm, so it learns to reach a point. For another task, edit the rewards.");
    if (survey_.keyframe) set("keyframe", *survey_.keyframe, "the pose that episodes start in");
    if (arm.tip.starts_with("body."))
      config_.remark(
          "It has no site, so its tip is the last body's origin. Put a site at the hand, and run "
          "init again.");
    write_clock(3);
    if (arm.has_position_actuators) {
      set("action", {{"around", "keyframe"}, {"scale", 1.0}}, "joint targets stay near that pose");
    }
    set("commands.target", {{"low", in_thousandths(arm.low)}, {"high", in_thousandths(arm.high)}},
        "points that the tip comes to near that pose");
    set("observation", Value::Array{"qpos", "qvel", arm.tip, "commands.target"},
        "the state, the tip and where it should be");
    set("reset_noise", {{"qpos", 0.01}, {"qvel", 0.01}}, "so that episodes differ");
    set("rewards.reach",
        {{"of", arm.tip}, {"target", "commands.target"}, {"norm", "l2"}, {"weight", -1.0}},
        "the task; its mean is command_error");
    set("rewards.calm", {{"of", "qvel"}, {"norm", "squared"}, {"weight", -0.0001}},
        "a small cost of speed");
  }
};

void write_without_task(const ModelSurvey& survey, CommentedConfig& config) {
  const double effort_weight = -0.01 / std::pow(std::max(survey.largest_control, 1.0), 2);
  Value::Array observation{"qpos", "qvel"};
  for (const std::string& sensor : survey.sensors) observation.emplace_back(sensor);
  if (survey.keyframe)
    config.set("env.options.keyframe", *survey.keyframe, "the pose that episodes start in");
  config.set("env.options.observation", observation, "the state, and every named sensor");
  config.set("env.options.frame_skip", 4, "the policy acts at every fourth frame");
  config.set("env.options.reset_noise", Value::table({{"qpos", 0.01}, {"qvel", 0.01}}),
             "so that episodes differ");
  config.set("env.options.rewards.effort",
             Value::table({{"of", "ctrl"}, {"norm", "squared"}, {"weight", effort_weight}}),
             "a small cost of control");
}

bool defines_reward(const Value& overrides) {
  const Value* rewards = overrides.find_path("env.options.rewards");
  return rewards != nullptr && rewards->is_table() &&
         std::ranges::any_of(rewards->members(), [](const Value::Member& term) {
           return term.value.find("of") != nullptr;
         });
}

/// A sensor hides an array of its name, so a walk that reads the array cannot be written.
std::string obstacle_to_walking(const ModelSurvey& survey) {
  for (const char* name : {"gravity", "velocity", "angular_velocity", "last_action"}) {
    if (survey.legs && std::ranges::count(survey.sensors, name) > 0)
      return fmt::format("its sensor '{}' hides the array of that name; rename it", name);
  }
  return survey.obstacle;
}

}  // namespace

ModelTask propose_task(const ModelSurvey& survey, const Value& overrides, CommentedConfig& config) {
  const std::string obstacle = obstacle_to_walking(survey);
  if (defines_reward(overrides)) {
    write_without_task(survey, config);
  } else if (survey.legs && obstacle.empty()) {
    WalkWriter(survey, *survey.legs, config).write();
    return ModelTask::walk;
  } else if (survey.arm) {
    ReachWriter(survey, config).write(*survey.arm);
    return ModelTask::reach;
  } else {
    write_without_task(survey, config);
    if (!obstacle.empty()) config.remark(fmt::format("It cannot be taught to walk: {}.", obstacle));
    config.remark("A model does not say what its task is. Add a reward under [env], such as");
    config.remark(R"(  options.rewards.forward = { of = "qpos[0]", rate = true })");
    config.remark(R"(  options.rewards.reach = { of = "MY_SENSOR", norm = "l2", weight = -1 })");
  }
  return ModelTask::none;
}

}  // namespace rltrain
