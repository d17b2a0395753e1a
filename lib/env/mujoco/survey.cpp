#include "env/mujoco/survey.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "base/random.hpp"
#include "env/mujoco/body.hpp"

namespace rltrain {
namespace {

using Keyframe = std::optional<std::size_t>;
using JointType = ModelInfo::Joint::Type;

/// The named keyframes, those with a usual name for a starting pose first, and then the default
/// pose.
std::vector<Keyframe> starting_poses(const ModelInfo& model) {
  std::vector<Keyframe> poses;
  for (std::size_t id = 0; id < model.keyframes.size(); ++id) {
    if (!model.keyframes[id].empty()) poses.emplace_back(id);
  }
  const Names usual{"home", "stand", "standing", "default"};
  std::ranges::stable_sort(poses, {}, [&](const Keyframe& id) {
    return find_name(usual, model.keyframes[id.value()]).value_or(usual.size());
  });
  poses.emplace_back();
  return poses;
}

bool has_only_position_actuators(const ModelInfo& model) {
  return !model.controls.empty() && std::ranges::all_of(model.controls, [](const auto& control) {
    return control.stiffness.has_value();
  });
}

bool is_ancestor(const ModelInfo& model, std::size_t ancestor, std::size_t body) {
  while (body > ancestor) body = model.bodies[body].parent;  // Parents come first.
  return body == ancestor;
}

/// Lets a robot settle with its actuators holding the starting pose, and looks at how it stands.
class StandingTrial {
 public:
  StandingTrial(const Physics& physics, FloatingBase base, Keyframe keyframe)
      : model_(physics.info), base_(base), body_(simulate_from(physics, keyframe)) {}

  /// Throws Failure, with what went wrong.
  Legs run() {
    Legs legs = describe_tree();
    std::ranges::copy(resting_controls(*body_), body_->ctrl.begin());
    const double landed_z = settle();
    std::set<std::size_t> bodies;
    for (const std::size_t geom : touching_geoms()) bodies.insert(model_.geoms[geom].body);
    for (const std::size_t body : bodies) {
      const auto is_below = [&](std::size_t other) {
        return other != body && is_ancestor(model_, body, other);
      };
      if (body == base_.body) throw Failure("its base touches the ground");
      if (std::ranges::none_of(bodies, is_below))
        legs.feet.push_back(foot_of(body));  // A toe, and not its heel too.
    }
    if (legs.feet.size() < 2) throw Failure("fewer than two feet touch the ground");
    legs.standing_z = body_->qpos[base_.qpos + 2];
    legs.leg_length = legs.standing_z - std::ranges::min(legs.feet, {}, &Foot::height).height;
    if (landed_z - legs.standing_z > legs.leg_length / 2)
      throw Failure("it collapses under its own weight");
    return legs;
  }

 private:
  bool is_carried(std::size_t body) const { return model_.bodies[body].root == base_.body; }

  Legs describe_tree() const {
    Legs legs{};
    legs.base = base_;
    for (std::size_t body = 0; body < model_.bodies.size(); ++body)
      legs.mass += is_carried(body) ? model_.bodies[body].mass : 0;
    std::size_t qpos_end = body_->qpos.size(), qvel_end = body_->qvel.size();
    for (const ModelInfo::Joint& joint : model_.joints) {
      if (is_carried(joint.body)) continue;
      legs.has_company = true;
      if (joint.qpos < base_.qpos) continue;
      qpos_end = std::min(qpos_end, joint.qpos);
      qvel_end = std::min(qvel_end, joint.qvel);
    }
    legs.angles = {base_.qpos + 7, qpos_end - base_.qpos - 7};
    legs.speeds = {base_.qvel + 6, qvel_end - base_.qvel - 6};
    const std::span<double> pose = legs.angles.of(body_->qpos);
    legs.pose.assign(pose.begin(), pose.end());
    std::vector<double> gains;
    for (const ModelInfo::Control& control : model_.controls)
      gains.push_back(control.stiffness.value());
    std::ranges::sort(gains);
    legs.stiffness = gains[gains.size() / 2];
    return legs;
  }

  std::vector<std::size_t> touching_geoms() const {
    std::vector<std::size_t> geoms;
    for (std::size_t id = 0; id < model_.geoms.size(); ++id) {
      if (is_carried(model_.geoms[id].body) && body_->is_touching(id)) geoms.push_back(id);
    }
    return geoms;
  }

  void step_frame() {
    if (const auto reason = body_->advance(1)) throw Failure("it blows up: " + *reason);
    body_->compute(Stage::motion);
    if (base_.motion(*body_).gravity[2] > -0.9) throw Failure("its base does not stay upright");
  }

  /// Returns the base's z at the first contact. A biped topples in the end, so a robot is only
  /// given the time to stop bouncing.
  double settle() {
    constexpr double falling_seconds = 2, settling_seconds = 0.6;
    const auto frames = [&](double seconds) { return std::llround(seconds / model_.timestep); };
    body_->compute(Stage::motion);
    for (std::int64_t frame = 0; touching_geoms().empty(); ++frame) {
      if (frame == frames(falling_seconds))
        throw Failure("it has no floor to stand on; name the file of its scene");
      step_frame();
    }
    const double landed_z = body_->qpos[base_.qpos + 2];
    for (std::int64_t frame = 0; frame < frames(settling_seconds); ++frame) step_frame();
    return landed_z;
  }

  Foot foot_of(std::size_t body) const {
    const std::string& name = model_.bodies[body].name;
    std::vector<std::size_t> geoms = touching_geoms();
    std::erase_if(geoms, [&](std::size_t geom) { return model_.geoms[geom].body != body; });
    const std::string& geom_name = model_.geoms[geoms.front()].name;
    const std::string chosen = geoms.size() == 1 && !geom_name.empty() ? geom_name : name;
    if (chosen.empty()) throw Failure("a foot has no name, for its geom or for its body");
    std::array<double, 3> offset{};
    for (std::size_t i = 0; i < 3; ++i)
      offset[i] = body_->xipos[3 * body + i] - body_->qpos[base_.qpos + i];
    offset = base_.to_own_frame(*body_, offset);
    return {chosen, offset[0], offset[1], body_->lowest_point(geoms.front())};
  }

  const ModelInfo& model_;
  FloatingBase base_;
  std::unique_ptr<Simulation> body_;
};

/// The joints from the world to `body`, if each is a hinge or a slide with an actuator.
std::vector<ModelInfo::Joint> driven_chain(const ModelInfo& model, std::size_t body) {
  std::vector<ModelInfo::Joint> chain;
  for (std::size_t id = 0; id < model.joints.size(); ++id) {
    const ModelInfo::Joint& joint = model.joints[id];
    if (!is_ancestor(model, joint.body, body)) continue;
    const bool is_driven = std::ranges::any_of(
        model.controls, [id](const ModelInfo::Control& control) { return control.joint == id; });
    if (!is_driven || joint.type == JointType::free || joint.type == JointType::ball) return {};
    chain.push_back(joint);
  }
  return chain;
}

/// The tip is the last named site at the end of the longest chain, or else the last named body.
std::optional<Arm> find_arm(const Physics& physics, Keyframe keyframe) {
  const ModelInfo& model = physics.info;
  Arm arm{{}, {}, {}, has_only_position_actuators(model)};
  std::vector<ModelInfo::Joint> chain;
  const auto consider = [&](const char* kind, const std::string& name, std::size_t body) {
    std::vector<ModelInfo::Joint> joints = driven_chain(model, body);
    const auto hinges = std::ranges::count(joints, JointType::hinge, &ModelInfo::Joint::type);
    if (name.empty() || hinges < 2 || joints.size() < chain.size()) return;
    chain = std::move(joints);
    arm.tip = fmt::format("{}.{}.position", kind, name);
  };
  for (const ModelInfo::Site& site : model.sites) consider("site", site.name, site.body);
  const bool has_site = !chain.empty();
  for (std::size_t id = 0; !has_site && id < model.bodies.size(); ++id)
    consider("body", model.bodies[id].name, id);
  if (chain.empty()) return std::nullopt;

  constexpr std::size_t samples = 400;
  const std::unique_ptr<Simulation> body = physics.simulate();
  const std::span<double> tip = std::ranges::find(body->arrays, arm.tip, &NamedArray::name)->values;
  std::array<std::vector<double>, 3> reached;
  Random random;
  while (reached[0].size() < samples) {
    body->restart(keyframe);
    for (const ModelInfo::Joint& joint : chain) {
      if (joint.type == JointType::hinge)
        body->qpos[joint.qpos] += random.uniform(-Arm::swing, Arm::swing);
    }
    body->compute(Stage::motion);
    for (std::size_t axis = 0; axis < 3; ++axis) reached[axis].push_back(tip[axis]);
  }
  for (std::vector<double>& positions : reached) {
    std::ranges::sort(positions);
    arm.low.push_back(positions[samples / 4]);
    arm.high.push_back(positions[3 * samples / 4]);
  }
  return arm;
}

}  // namespace

ModelSurvey survey_model(const Path& model, const std::optional<std::string>& keyframe) {
  require_mujoco();
  const std::shared_ptr<const Physics> physics = load_physics(model);
  const ModelInfo& info = physics->info;
  ModelSurvey survey;
  survey.timestep = info.timestep;
  survey.gravity = info.gravity;
  for (const ModelInfo::Control& control : info.controls) {
    survey.largest_control =
        std::max({survey.largest_control, std::abs(control.low), std::abs(control.high)});
  }
  for (const std::unique_ptr<Simulation> body = physics->simulate();
       const NamedArray& array : body->arrays) {
    if (array.kind == NamedArray::Kind::sensor) survey.sensors.push_back(array.name);
  }

  const std::vector<Keyframe> poses =
      keyframe ? std::vector{find_keyframe(info, keyframe)} : starting_poses(info);
  Keyframe chosen = poses.front();
  survey.arm = find_arm(*physics, chosen);
  const std::optional<FloatingBase> base = find_floating_base(info);
  const auto motor =
      std::ranges::find(info.controls, std::optional<double>(), &ModelInfo::Control::stiffness);
  const bool may_walk = base && !survey.arm && !info.controls.empty();
  if (may_walk && motor != info.controls.end()) {
    const auto index = static_cast<std::size_t>(motor - info.controls.begin());
    survey.obstacle = fmt::format("its actuator {} ('{}') is no position actuator", index,
                                  info.ctrl_labels[index]);
  } else if (may_walk && info.gravity <= 0) {
    survey.obstacle = "no gravity pulls it down";
  }
  const bool may_stand = may_walk && survey.obstacle.empty();
  for (const Keyframe& pose : poses) {
    if (!may_stand || survey.legs) break;
    try {
      survey.legs = StandingTrial(*physics, *base, pose).run();
      survey.obstacle.clear();
      chosen = pose;
    } catch (const Failure& failure) {
      if (survey.obstacle.empty()) survey.obstacle = failure.what();
    }
  }
  if (chosen) survey.keyframe = info.keyframes[*chosen];
  return survey;
}

}  // namespace rltrain
