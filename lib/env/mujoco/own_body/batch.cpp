#include "config/key_error.hpp"
#include "env/mujoco/body.hpp"
#include "env/mujoco/own_body/robot.hpp"

namespace rltrain {
namespace {

class OwnBodyBatch final : public NativeEnvironment {
 public:
  OwnBodyBatch(const OwnBodyOptions& options, std::size_t num_envs)
      : owner_(options.shared_from_this()), physics_(load_physics(options.model_file())) {
    OwnBodyOptions declared;
    option_keys_ = Fields(declared).keys();
    while (robots_.size() < num_envs) robots_.emplace_back(options, *physics_);
    agents_ = single_agent(robots_.front().spaces());
  }

  double* own_constant(const VariedConstant& constant) override {
    if (constant.name.starts_with("action.")) {
      throw KeyError(constant.key, "the action's settings cannot change during a run",
                     "for a random delay, set env.options.action.delay = [low, high]");
    }
    const std::string first = split(constant.name, '.').front();
    if (!find_name(option_keys_, first) && !ModelVariation::is_kind(first)) {
      throw KeyError(
          constant.key,
          fmt::format("'{}' starts with no option and no kind of MuJoCo's objects", constant.name),
          "write a name such as body.NAME.mass, geom.NAME.friction or rewards.NAME.weight");
    }
    return robots_.front().variation().add(constant);
  }

  void reset(std::size_t env_index, Seed seed, const BatchStep& step) override {
    robots_[env_index].seed(seed);
    start_episode(env_index, step);
  }

  void step(const BatchStep& step) override {
    for (std::size_t i = 0; i < robots_.size(); ++i) {
      if (step.active[i] == 0) continue;
      Robot& robot = robots_[i];
      const auto [reward, done] = robot.step(step.actions.row(i));
      if (robot.has_blown_up()) {
        start_episode(i, step);
        end_without_result(step, i, done);
        continue;
      }
      step.rewards[i] = reward;
      step.dones[i] = done;
      robot.observe((done == DoneType::none ? step.observations : step.final_observations).row(i));
      if (done != DoneType::none) start_episode(i, step);
    }
  }

  Value metrics(std::size_t env_index) override { return robots_[env_index].metrics(); }
  std::string save(std::size_t env_index) const override { return robots_[env_index].save(); }
  void load(std::size_t env_index, std::string_view state) override {
    robots_[env_index].load(state);
  }
  std::vector<double> render_state(std::size_t env_index) const override {
    return pose_of(robots_[env_index].body());
  }

 private:
  void start_episode(std::size_t env_index, const BatchStep& step) {
    robots_[env_index].start_episode();
    robots_[env_index].observe(step.observations.row(env_index));
  }

  std::shared_ptr<const TaskOptions> owner_;
  std::shared_ptr<const Physics> physics_;
  Names option_keys_;
  std::deque<Robot> robots_;
};

}  // namespace

std::unique_ptr<NativeEnvironment> OwnBodyOptions::create(std::size_t num_envs) const {
  require_mujoco();
  return std::make_unique<OwnBodyBatch>(*this, num_envs);
}

}  // namespace rltrain
