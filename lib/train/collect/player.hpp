#pragma once

#include "env/agents/runner.hpp"
#include "train/setup/plan.hpp"

namespace rltrain {

struct PlayOptions {
  Mode mode = Mode::sample;
  bool is_training = false;
  ThreadPool& threads = ThreadPool::serial();
};

/// Acts with one policy for some of a runner's agents. Each of their seats has a row of the actor's
/// batch, with its own memory.
class Player {
 public:
  /// `policy` is one of `plan`'s, and `agents` are positions among the runner's. They need not have
  /// the state that the policy's critics read.
  Player(const Plan& plan, const PolicyPlan& policy, std::span<const std::size_t> agents,
         AgentRunner& runner, const PlayOptions& options);

  /// The seat of each row.
  std::span<const std::size_t> seats() const { return seats_; }

  /// Chooses for each of its seats that must act, and for which `plays` holds.
  void act(const ParameterView& parameters, const Preprocessor& preprocessor, Progress progress,
           FunctionRef<bool(std::size_t seat)> plays);

  void persist(const Archive& archive) { actor_->persist(archive); }

 private:
  /// The seat's observation, in the policy's layout.
  std::span<const float> observation(std::size_t seat);

  AgentRunner& runner_;
  RowLayout layout_, given_layout_;
  Floats widened_;  // An observation without a state, beside a stand-in for that.
  std::vector<std::size_t> seats_;
  std::unique_ptr<Actor> actor_;
  const Spaces* rescaled_to_;

  // The actor's batch. What it does with an inactive row must not reach that seat's random stream,
  // so it gets copies.
  MatrixBuffer observations_, actions_;
  std::vector<std::uint8_t> active_, starts_;
  std::vector<Random> randoms_;
  std::vector<std::uint64_t> seeds_;
  std::vector<float> log_probabilities_;
};

}  // namespace rltrain
