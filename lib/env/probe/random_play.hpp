#pragma once

#include "env/options.hpp"
#include "env/runner.hpp"

namespace rltrain {

/// A batch of an environment, and a runner in which no policy acts.
class RandomPlay {
 public:
  RandomPlay(const EnvOptions& env, const EnvRequest& request);

  /// Starts an episode in every copy.
  void reset(Seed seed);
  /// Every agent whose turn it is acts at random, or as its teacher does.
  void take_turn(bool follows_teacher = false);

 private:
  Heartbeat heartbeat_;

 public:
  std::size_t steps = 0;
  double seconds = 0;  // Spent inside `Environment::step`.
  Runner runner;
};

}  // namespace rltrain
