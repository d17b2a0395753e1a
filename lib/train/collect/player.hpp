#pragma once

#include "env/agents/runner.hpp"
#include "train/setup/plan.hpp"

namespace rltrain {

/// Acts with one policy for some of a runner's agents. Each of them has a stream of its own in each
/// copy, with its own memory.
class Player {
 public:
  struct Manner {
    Mode mode;
    bool is_training = false;
    ThreadPool& threads = ThreadPool::serial();
  };

  /// `policy` is one of `plan`'s, and `agents` are positions among the runner's.
  Player(const Plan& plan, const PolicyPlan& policy, std::span<const std::size_t> agents,
         AgentRunner& runner, const Manner& manner);

  /// The seat of each stream.
  std::span<const std::size_t> seats() const { return seats_; }

  /// Chooses for each of its seats that must act, and for which `plays` holds.
  void act(const ParameterView& parameters, const Preprocessor& preprocessor, Progress progress,
           FunctionRef<bool(std::size_t seat)> plays);

  void persist(const Archive& archive) { actor_->persist(archive); }

 private:
  AgentRunner& runner_;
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
