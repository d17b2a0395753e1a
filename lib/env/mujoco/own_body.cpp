#include "env/mujoco/own_body.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/bytes.hpp"
#include "base/text/suggestion.hpp"
#include "config/key_error.hpp"
#include "env/mujoco/body.hpp"
#include "env/mujoco/selection.hpp"

namespace rltrain {
namespace {

using Norm = RewardTerm::Norm;

/// The Selection for each term of the options, in the options' order.
struct Selections {
  struct Reward {
    std::optional<Selection> of{}, target{};
    Range before{};  // For a rate: the previous step's values in `Instance::before`.
  };

  Selections(const OwnBodyOptions& options, const Simulation& body) {
    for (const ObservationTerm& term : options.observation) {
      observation.push_back(find(body, term.of, fmt::format("observation.{}", observation.size())));
      observation_width += observation.back().range.size;
    }
    for (const auto& [name, scale] : options.reset_noise) add_noise(body, name);
    for (const auto& [name, term] : options.rewards) add_reward(body, term, "rewards." + name);
    for (const auto& [name, limit] : options.healthy)
      healthy.push_back(find(body, limit.of, fmt::format("healthy.{}.of", name)));
  }

  std::vector<Selection> observation, reset_noise, healthy;
  std::vector<Reward> rewards;
  std::size_t observation_width = 0, before_width = 0;
  /// Whether any term reads a derived quantity. MuJoCo computes these before a frame, not after it.
  bool reads_derived = false;

 private:
  Selection find(const Simulation& body, const std::string& text, const std::string& key) {
    const Selection found = select(body, text, "env.options." + key);
    reads_derived |= body.arrays[found.array].kind >= NamedArray::Kind::derived;
    return found;
  }

  void add_noise(const Simulation& body, const std::string& name) {
    reset_noise.push_back(find(body, name, "reset_noise." + name));
    if (body.arrays[reset_noise.back().array].kind == NamedArray::Kind::state) return;
    throw KeyError("env.options.reset_noise." + name, fmt::format("'{}' cannot be set", name),
                   "only qpos, qvel, act and mocap_pos can");
  }

  void add_reward(const Simulation& body, const RewardTerm& term, const std::string& key) {
    Reward& reward = rewards.emplace_back();
    if (!term.of) return;
    const std::size_t size = reward.of.emplace(find(body, *term.of, key + ".of")).range.size;
    if (term.rate) reward.before = {std::exchange(before_width, before_width + size), size};
    if (term.target_of) reward.target = find(body, *term.target_of, key + ".target");
    const std::size_t targets = reward.target ? reward.target->range.size : term.target.size();
    if (targets <= 1 || targets == size) return;
    throw KeyError(
        "env.options." + key + ".target",
        fmt::format("the target has {} numbers, but '{}' has {}", targets, *term.of, size));
  }
};

std::optional<std::size_t> find_keyframe(const OwnBodyOptions& options, const Simulation& body) {
  if (!options.keyframe) return std::nullopt;
  const auto found = std::ranges::find(body.keyframes, *options.keyframe);
  if (found != body.keyframes.end()) return found - body.keyframes.begin();
  throw KeyError("env.options.keyframe",
                 fmt::format("the model has no keyframe '{}'", *options.keyframe),
                 body.keyframes.empty() ? "" : offer_names(body.keyframes, *options.keyframe));
}

class OwnBodyBatch final : public NativeEnvironment {
 public:
  OwnBodyBatch(const OwnBodyOptions& options, std::size_t num_envs)
      : owner_(options.shared_from_this()),
        options_(options),
        physics_(load_physics(options.model_file())),
        selections_(options, *physics_->simulate()) {
    const std::vector<double> totals(options.rewards.size());
    while (instances_.size() < num_envs) {
      instances_.push_back(
          {physics_->simulate(), std::vector<double>(selections_.before_width), totals, totals});
    }
    const Simulation& body = *instances_.front().body;
    keyframe_ = find_keyframe(options, body);
    agents_ =
        single_agent({{{"observation", {selections_.observation_width}}}, {controls_of(body)}});
  }

  void reset(std::size_t env_index, Seed seed, const BatchStep& step) override {
    instances_[env_index].random = Random(seed);
    instances_[env_index].has_blown_up = false;
    start_episode(instances_[env_index], step.observations.row(env_index));
  }

  void step(const BatchStep& step) override {
    for (std::size_t i = 0; i < instances_.size(); ++i) {
      if (step.active[i] == 0) continue;
      Instance& instance = instances_[i];
      Simulation& body = *instance.body;
      std::ranges::copy(step.actions.row(i), body.ctrl.begin());
      const std::optional<std::string> blow_up = body.advance(options_.frame_skip);
      instance.has_blown_up = blow_up.has_value();
      if (blow_up) {
        const DoneType done = options_.blow_up.ending(*blow_up, instance.elapsed);
        start_episode(instance, step.observations.row(i));
        end_without_result(step, i, done);
        continue;
      }
      if (selections_.reads_derived) body.refresh();
      const bool is_healthy = this->is_healthy(body);
      step.rewards[i] = earn(instance, is_healthy);
      const bool ends = !is_healthy || ++instance.elapsed >= options_.max_episode_steps;
      step.dones[i] = !is_healthy ? DoneType::terminated
                      : ends      ? DoneType::truncated
                                  : DoneType::none;
      observe(instance, (ends ? step.final_observations : step.observations).row(i));
      if (ends) start_episode(instance, step.observations.row(i));
    }
  }

  Value metrics(std::size_t env_index) override {
    Value metrics =
        Value::table({{blow_up_metric, instances_[env_index].has_blown_up ? 1.0 : 0.0}});
    for (std::size_t term = 0; term < options_.rewards.size(); ++term)
      metrics.set(options_.rewards[term].first, instances_[env_index].previous_totals[term]);
    return metrics;
  }

  std::string save(std::size_t env_index) const override {
    const Instance& instance = instances_[env_index];
    std::string state = save_simulation(*instance.body);
    pack_all(state, std::span(instance.before));
    pack_all(state, std::span(instance.totals));
    pack(state, instance.elapsed);
    pack(state, instance.random);
    return state;
  }

  void load(std::size_t env_index, std::string_view state) override {
    Instance& instance = instances_[env_index];
    load_simulation(*instance.body, state);
    unpack_all(state, std::span(instance.before));
    unpack_all(state, std::span(instance.totals));
    instance.elapsed = unpack<std::uint64_t>(state);
    instance.random = unpack<Random>(state);
    if (!state.empty()) throw Failure("the saved state is that of another model");
  }

  std::vector<double> render_state(std::size_t env_index) const override {
    return pose_of(*instances_[env_index].body);
  }

 private:
  struct Instance {
    std::unique_ptr<Simulation> body;
    std::vector<double> before;
    /// Each reward term's sum over this episode, and over the previous episode.
    std::vector<double> totals, previous_totals;
    std::uint64_t elapsed = 0;
    Random random{};
    bool has_blown_up = false;  // In the latest step.
  };

  void start_episode(Instance& instance, std::span<float> observation) const {
    Simulation& body = *instance.body;
    keyframe_ ? body.take_keyframe(*keyframe_) : body.clear();
    for (std::size_t term = 0; term < options_.reset_noise.size(); ++term) {
      for (double& value : selections_.reset_noise[term].of(body))
        value += options_.reset_noise[term].second * instance.random.uniform(-1, 1);
    }
    body.normalize_quaternions();
    body.refresh();
    for (const Selections::Reward& reward : selections_.rewards) {
      if (reward.of && reward.before.size > 0)
        std::ranges::copy(reward.of->of(body), reward.before.of(instance.before).begin());
    }
    std::swap(instance.totals, instance.previous_totals);
    std::ranges::fill(instance.totals, 0.0);
    instance.elapsed = 0;
    observe(instance, observation);
  }

  /// This comes last in a step, so rewards and limits read the sensors without their noise.
  void observe(Instance& instance, std::span<float> row) const {
    Simulation& body = *instance.body;
    body.add_sensor_noise([&] { return instance.random.normal(); });
    float* cell = row.data();
    for (std::size_t term = 0; term < options_.observation.size(); ++term) {
      const double limit = options_.observation[term].clip.value_or(INFINITY);
      for (const double value : selections_.observation[term].of(body))
        *cell++ = static_cast<float>(std::clamp(value, -limit, limit));
    }
  }

  bool is_healthy(const Simulation& body) const {
    for (std::size_t term = 0; term < options_.healthy.size(); ++term) {
      const auto [low, high] = options_.healthy[term].second.within;
      for (const double value : selections_.healthy[term].of(body)) {
        if (value < low || value > high) return false;
      }
    }
    return true;
  }

  /// Returns the step's reward, and adds each term to its episode total.
  double earn(Instance& instance, bool is_healthy) const {
    double reward = 0;
    for (std::size_t term = 0; term < options_.rewards.size(); ++term) {
      const RewardTerm& options = options_.rewards[term].second;
      const double amount = options.of ? measure(options, selections_.rewards[term], instance)
                                       : static_cast<double>(is_healthy);
      instance.totals[term] += options.weight * amount;
      reward += options.weight * amount;
    }
    return reward;
  }

  /// norm(x - target), where x is the term's numbers or their rate of change.
  double measure(const RewardTerm& term, const Selections::Reward& where,
                 Instance& instance) const {
    const Simulation& body = *instance.body;
    const double seconds = body.timestep * static_cast<double>(options_.frame_skip);
    const std::span<const double> values = where.of.value().of(body);
    const std::span<const double> target =
        where.target ? where.target->of(body) : std::span<const double>(term.target);
    double sum = 0;
    for (std::size_t i = 0; i < values.size(); ++i) {
      double x = values[i];
      if (term.rate) x = (x - std::exchange(where.before.of(instance.before)[i], x)) / seconds;
      if (!target.empty()) x -= target[i % target.size()];
      sum += term.norm == Norm::none ? x : term.norm == Norm::l1 ? std::abs(x) : x * x;
    }
    return term.norm == Norm::l2 ? std::sqrt(sum) : sum;
  }

  std::shared_ptr<const TaskOptions> owner_;
  const OwnBodyOptions& options_;
  std::unique_ptr<Physics> physics_;
  Selections selections_;
  std::vector<Instance> instances_;
  std::optional<std::size_t> keyframe_;
};

}  // namespace

std::unique_ptr<NativeEnvironment> OwnBodyOptions::create(std::size_t num_envs) const {
  require_mujoco();
  return std::make_unique<OwnBodyBatch>(*this, num_envs);
}

ModelOutline outline_model(const Path& model) {
  require_mujoco();
  const std::unique_ptr<Physics> physics = load_physics(model);
  const std::unique_ptr<Simulation> body = physics->simulate();
  ModelOutline outline;
  for (const double end : body->actuator_ctrlrange)
    outline.largest_control = std::max(outline.largest_control, std::abs(end));
  for (const NamedArray& array : body->arrays) {
    if (array.kind == NamedArray::Kind::sensor) outline.sensors.push_back(array.name);
  }
  return outline;
}

}  // namespace rltrain
