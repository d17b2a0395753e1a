// An episode usually starts inside a step, too early to be given its constants. So an environment
// that defers constants is always given its next episode's in advance. Any other environment is
// reset a second time.
#include "base/bytes.hpp"
#include "env/variation.hpp"

namespace rltrain {
namespace {

class VaryConstants final : public Wrapper {
 public:
  VaryConstants(std::unique_ptr<Environment> inner, std::size_t num_envs, VariedConstants constants)
      : Wrapper(std::move(inner)),
        constants_(std::move(constants)),
        upcoming_(constants_.size()),
        instances_(num_envs, {upcoming_}) {}

  void set_progress(Progress progress) override {
    progress_ = progress;
    for (std::size_t env_index = 0; env_index < instances_.size(); ++env_index) announce(env_index);
  }

  void reset(std::size_t env_index, Seed seed, const BatchStep& step) override {
    instances_[env_index].random = Random(seed / "constants");
    instances_[env_index].metrics.reset();
    start_episode(env_index, seed, step);
  }

  void step(const BatchStep& step) override {
    inner().step(step);
    for (std::size_t env_index = 0; env_index < instances_.size(); ++env_index) {
      if (step.active[env_index] == 0 || !step.is_over(env_index)) continue;
      Instance& instance = instances_[env_index];
      if (inner().defers_constants()) {
        draw(instance.random, instance.values);
        announce(env_index);
      } else {
        instance.metrics = inner().metrics(env_index);
        start_episode(env_index, Seed(instance.random.bits()), step);
      }
    }
  }

  Value metrics(std::size_t env_index) override {
    const std::optional<Value>& kept = instances_[env_index].metrics;
    return kept ? *kept : inner().metrics(env_index);
  }

  std::string save(std::size_t env_index) const override {
    std::string state;
    pack(state, instances_[env_index].random);
    pack_all(state, std::span(instances_[env_index].values));
    return state + inner().save(env_index);
  }

  void load(std::size_t env_index, std::string_view state) override {
    Instance& instance = instances_[env_index];
    instance.random = unpack<Random>(state);
    unpack_all(state, std::span(instance.values));
    inner().set_constants(env_index, instance.values);
    inner().load(env_index, state);
    announce(env_index);
  }

 private:
  struct Instance {
    std::vector<double> values;  // The current episode's constants.
    Random random{};
    /// The previous episode's metrics, if a second reset has erased them from the environment.
    std::optional<Value> metrics{};
  };

  void draw(Random& random, std::vector<double>& values) const {
    for (std::size_t i = 0; i < values.size(); ++i) {
      const Schedule& range = constants_[i].range;
      values[i] =
          constants_[i].is_drawn ? random.uniform(range.from, range.last()) : range.at(progress_);
    }
  }

  void start_episode(std::size_t env_index, Seed seed, const BatchStep& step) {
    draw(instances_[env_index].random, instances_[env_index].values);
    inner().set_constants(env_index, instances_[env_index].values);
    inner().reset(env_index, seed, step);
    announce(env_index);
  }

  /// Tells an environment that defers its constants what the next `draw` will give.
  void announce(std::size_t env_index) {
    if (!inner().defers_constants()) return;
    Random copy = instances_[env_index].random;
    draw(copy, upcoming_);
    inner().set_constants(env_index, upcoming_);
  }

  VariedConstants constants_;
  Progress progress_;
  std::vector<double> upcoming_;
  std::vector<Instance> instances_;
};

}  // namespace

std::unique_ptr<Environment> vary_constants(std::unique_ptr<Environment> inner,
                                            std::size_t num_envs, VariedConstants constants) {
  return std::make_unique<VaryConstants>(std::move(inner), num_envs, std::move(constants));
}

}  // namespace rltrain
