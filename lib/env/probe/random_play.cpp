#include "env/probe/random_play.hpp"

#include "base/clock.hpp"

namespace rltrain {
namespace {

class Stopwatch final : public Wrapper {
 public:
  Stopwatch(std::unique_ptr<Environment> inner, double& seconds)
      : Wrapper(std::move(inner)), seconds_(seconds) {}

  void step(const BatchStep& step) override {
    const Clock::time_point start = Clock::now();
    Wrapper::step(step);
    seconds_ += seconds_between(start, Clock::now());
  }

 private:
  double& seconds_;
};

}  // namespace

RandomPlay::RandomPlay(const EnvOptions& env, const EnvRequest& request)
    : runner(std::make_unique<Stopwatch>(env.create(request), seconds), "it", request.num_envs,
             heartbeat_) {}

void RandomPlay::reset(Seed seed) {
  for (std::size_t env_index = 0; env_index < runner.num_envs(); ++env_index)
    runner.reset(env_index, seed / env_index);
}

void RandomPlay::take_turn(bool follows_teacher) {
  for (std::size_t seat = 0; follows_teacher && seat < runner.seat_count(); ++seat) {
    if (!runner.must_act(seat)) continue;
    const std::span<const float> advice = runner.annotation(seat, Role::teacher);
    std::vector<float> action(advice.size());
    ActionScale().to_policy(*runner.agents()[runner.agent_of(seat)].spaces, advice, action);
    runner.choose(seat, action);
  }
  steps += follows_teacher ? runner.step() : runner.step_at_random();
}

}  // namespace rltrain
