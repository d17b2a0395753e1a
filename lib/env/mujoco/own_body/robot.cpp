#include "env/mujoco/own_body/robot.hpp"

#include <numbers>
#include <utility>

#include "base/bytes.hpp"
#include "config/key_error.hpp"
#include "env/mujoco/body.hpp"

namespace rltrain {

Robot::Robot(const OwnBodyOptions& options, const Physics& physics)
    : options_(options),
      keyframe_(find_keyframe(physics.info, options.keyframe)),
      body_(simulate_from(physics, keyframe_)),
      base_(find_floating_base(physics.info)),
      seconds_(physics.info.timestep * static_cast<double>(options.frame_skip)),
      catalog_(*body_),
      variation_(physics.info),
      actuation_(options.action.value_or(ActionOptions()), physics.info, *body_, catalog_),
      signals_(options, physics.info, catalog_),
      observer_(options.observation, "observation", catalog_),
      privileged_(options.privileged, "privileged", catalog_),
      rewards_(options.rewards, seconds_, catalog_),
      previous_(rewards_.start_episode()) {
  for (const auto& [name, size] : options.reset_noise) {
    const Selection selection = catalog_.select(name, "reset_noise." + name);
    noisy_starts_.push_back(selection.values);
    if (selection.array.kind == NamedArray::Kind::state) continue;
    throw KeyError(option_key("reset_noise." + name), fmt::format("'{}' cannot be set", name),
                   "only qpos, qvel, act and mocap_pos can");
  }
  for (const auto& [name, limit] : options.healthy)
    limited_.push_back(catalog_.select(limit.of, fmt::format("healthy.{}.of", name)).values);
  if (options.push && !base_)
    throw KeyError(option_key("push"), "a push needs a floating base: a body with a free joint");
}

Spaces Robot::spaces() const {
  Spaces spaces{
      {{.name = "observation", .shape = {observer_.width()}, .labels = observer_.labels()}},
      {actuation_.space()}};
  if (privileged_.width() > 0) {
    spaces.observation.push_back(
        {.name = "state", .shape = {privileged_.width()}, .role = Role::privileged});
  }
  return spaces;
}

void Robot::seed(Seed seed) {
  random_ = Random(seed);
  has_blown_up_ = has_fallen_ = false;
}

void Robot::start_episode() {
  previous_length_ = std::exchange(elapsed_, 0);
  variation_.apply(*body_);
  body_->restart(keyframe_);
  for (std::size_t term = 0; term < noisy_starts_.size(); ++term) {
    for (double& value : noisy_starts_[term])
      value += options_.reset_noise[term].second * random_.uniform(-1, 1);
  }
  body_->normalize_quaternions();
  actuation_.start_episode(random_);
  signals_.draw_commands(elapsed_, random_);
  sense();
  previous_ = rewards_.start_episode();
}

Robot::Outcome Robot::step(std::span<const float> action) {
  actuation_.take(action);
  if (options_.push && elapsed_ > 0 && elapsed_ % options_.push->every == 0) push(*options_.push);
  const std::optional<std::string> blow_up = body_->advance(options_.frame_skip);
  has_blown_up_ = blow_up.has_value();
  has_fallen_ = false;
  if (blow_up) return {0, options_.blow_up.ending(*blow_up, elapsed_)};

  ++elapsed_;
  sense();
  has_fallen_ = !is_healthy();
  const double reward = rewards_.earn(!has_fallen_);
  signals_.draw_commands(elapsed_, random_);
  return {reward, has_fallen_                              ? DoneType::terminated
                  : elapsed_ >= options_.max_episode_steps ? DoneType::truncated
                                                           : DoneType::none};
}

void Robot::sense() {
  const Catalog::Needs& needs = catalog_.needs();
  body_->compute(needs.stage, needs.sensors);
  if (needs.body_forces) body_->compute_body_forces();
  signals_.update(*body_, static_cast<double>(elapsed_) * seconds_);
}

void Robot::push(const PushOptions& push) {
  const double direction = random_.uniform(0, 2 * std::numbers::pi);
  const double speed = random_.uniform(0, push.speed);
  const std::span<double> velocity = body_->qvel.subspan(base_.value().qvel);
  velocity[0] += speed * std::cos(direction);
  velocity[1] += speed * std::sin(direction);
  body_->compute(Stage::state);
}

bool Robot::is_healthy() const {
  for (std::size_t term = 0; term < limited_.size(); ++term) {
    const auto [low, high] = options_.healthy[term].second.within;
    for (const double value : limited_[term]) {
      if (value < low || value > high) return false;
    }
  }
  return true;
}

// Critics get the sensors' true values.
void Robot::observe(std::span<float> row) {
  privileged_.write(row.subspan(observer_.width()), random_);
  body_->add_sensor_noise([this] { return random_.normal(); });
  observer_.write(row, random_);
}

// A reward's own name comes last, and so replaces any other metric of that name.
Value Robot::metrics() const {
  Value metrics = Value::table({{blow_up_metric, has_blown_up_ ? 1.0 : 0.0}});
  if (!limited_.empty()) metrics.set(fall_metric, has_fallen_ ? 1.0 : 0.0);
  const auto steps = static_cast<double>(std::max<std::uint64_t>(previous_length_, 1));
  auto error = previous_.errors.begin();
  for (const std::string& name : options_.error_metrics()) metrics.set(name, *error++ / steps);
  auto total = previous_.totals.begin();
  for (const auto& [name, term] : options_.rewards) metrics.set(name, *total++);
  return metrics;
}

std::string Robot::save() const {
  std::string state = save_simulation(*body_);
  rewards_.save(state);
  pack(state, elapsed_);
  pack(state, random_);
  actuation_.save(state);
  signals_.save(state);
  return state;
}

void Robot::load(std::string_view state) {
  variation_.apply(*body_);
  load_simulation(*body_, state);
  rewards_.load(state);
  elapsed_ = unpack<std::uint64_t>(state);
  random_ = unpack<Random>(state);
  actuation_.load(state);
  signals_.load(state);
  if (!state.empty()) throw Failure("the saved state is that of another model");
}

}  // namespace rltrain
