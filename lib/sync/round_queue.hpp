// The bounded queue between actors and their learner.
//
// The learner orders (requests) a round, every actor fills its part of the round, and the learner
// takes rounds first in, first out. So a round's content depends on when it was ordered, but never
// on which thread was faster.
#pragma once

#include <algorithm>
#include <atomic>
#include <mutex>
#include <vector>

#include "base/error.hpp"
#include "base/function_ref.hpp"
#include "sync/wait.hpp"

namespace rltrain {

/// Tells the learner that an actor has thrown or stalled. The message names the actor.
class ActorFailure : public Failure {
 public:
  using Failure::Failure;
};

template <class Round>
class RoundQueue {
 public:
  RoundQueue(std::size_t actors, std::size_t capacity, const Round& blank)
      : rounds_(capacity, blank), actors_(actors) {}

  // For the learner.

  /// The rounds that are ordered and not yet taken, the oldest first.
  std::size_t size() const { return ordered_ - taken_; }
  Round& operator[](std::size_t i) { return at(taken_ + i); }
  bool is_full() const { return size() == rounds_.size(); }

  /// Hands the actors one more round, once `prepare` has written what they need.
  void order(FunctionRef<void(Round&)> prepare) {
    check(!is_full(), "room in the queue");
    prepare(at(ordered_));
    ++ordered_;
  }
  /// Waits for the oldest round, which stays valid until the next `order`. If an actor failed
  /// before filling that round, stops the other actors and throws ActorFailure.
  Round& take(Heartbeat& heartbeat) {
    if (wait_for(taken_ + 1, heartbeat)) return at(taken_++);
    close();
    wait_for(SIZE_MAX, heartbeat);
    throw failure();
  }
  /// Waits until the actors are idle. They stay idle until the next `order`. Returns whether they
  /// have filled every round.
  bool wait_for_all(Heartbeat& heartbeat) { return wait_for(ordered_, heartbeat); }
  /// Why a round was left unfilled. Valid only after that has happened.
  ActorFailure failure() const { return ActorFailure(cause_); }
  /// Marks `rounds` rounds as filled, so that the caller can load them. Call it before any actor
  /// starts.
  void restore(std::size_t rounds) {
    check(rounds <= rounds_.size(), "room in the queue");
    ordered_ = rounds;
    for (ActorState& actor : actors_) actor.filled = rounds;
  }
  /// The actors stop after their current round.
  void close() { is_closed_ = true; }

  /// An actor's thread: calls `fill` for each round that is ordered, until the queue closes.
  void serve(std::size_t actor, Heartbeat& heartbeat, FunctionRef<void(Round&)> fill) {
    ActorState& state = actors_[actor];
    while (true) {
      wait_until(heartbeat, [&] { return state.filled < ordered_ || is_closed_; });
      if (is_closed_) break;
      fill(at(state.filled));
      ++state.filled;
    }
    state.has_stopped = true;
  }

  /// Gives up on an actor. The rounds that it has filled can still be taken. Any thread may call
  /// this.
  void fail(std::size_t actor, const std::string& cause) {
    std::call_once(first_failure_, [&] { cause_ = cause; });
    actors_[actor].has_stopped = true;
  }

 private:
  struct alignas(cache_line) ActorState {
    std::atomic<std::size_t> filled = 0;
    std::atomic<bool> has_stopped = false;
  };

  Round& at(std::size_t number) { return rounds_[number % rounds_.size()]; }

  /// Waits until each actor has filled `rounds` rounds or has stopped. Returns whether every actor
  /// filled them.
  bool wait_for(std::size_t rounds, Heartbeat& heartbeat) {
    const auto has_filled = [&](const ActorState& actor) { return actor.filled >= rounds; };
    const auto is_done = [&](const ActorState& actor) {
      return has_filled(actor) || actor.has_stopped;
    };
    wait_until(heartbeat, [&] { return std::ranges::all_of(actors_, is_done); });
    return std::ranges::all_of(actors_, has_filled);
  }

  std::vector<Round> rounds_;
  std::vector<ActorState> actors_;
  std::size_t taken_ = 0;
  alignas(cache_line) std::atomic<std::size_t> ordered_ = 0;
  std::atomic<bool> is_closed_ = false;
  std::once_flag first_failure_;
  std::string cause_;
};

}  // namespace rltrain
