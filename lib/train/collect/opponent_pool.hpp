#pragma once

#include <atomic>
#include <deque>

#include "sync/communicator.hpp"
#include "train/setup/model.hpp"

namespace rltrain {

/// The past policies that self-play trains against, with their Elo ratings. The first has rating 0.
/// Each later one gets the performance rating of the training games against the pool since the
/// addition before it, and keeps that.
///
/// Every rank has the same pool, which its workers share. It changes only at sync points.
class OpponentPool {
 public:
  struct Member {
    /// How many were added before it. Its place in the pool is that, modulo `self_play.pool`.
    std::int64_t number;
    PolicyWeights weights;
    Preprocessor preprocessor;
    double rating;
    /// Of the learner's games against it since the latest addition, on all ranks. A win is 2.
    std::int64_t games = 0, half_points = 0;
  };

  /// Starts with the model as it is now.
  OpponentPool(const Plan& plan, const Model& model);

  const std::deque<Member>& members() const { return members_; }
  std::size_t place_of(std::int64_t number) const {
    return static_cast<std::size_t>(number) % options_.pool;
  }
  /// That of the newest member. None if no games are played against the pool.
  std::optional<double> rating() const;

  /// Counts a game against this member, unless that has since left. `lead` is the learner's return
  /// less its opponent's. Any worker may call this.
  void record_game(std::int64_t number, double lead);

  /// Every rank calls this at every sync point. It adds the model if that is due.
  void update(std::int64_t step, Communicator& communicator, Heartbeat& heartbeat);

  /// Saves or loads the tensors "self_play.*". Games since the last `update` are not among them.
  void persist(const Archive& checkpoint);

 private:
  struct Tally {
    std::atomic<std::int64_t> games = 0, half_points = 0;
  };

  const Member& newest() const { return members_[place_of(added_ - 1)]; }
  double rate_learner() const;
  void add_model(double rating);

  const Plan& plan_;
  const SelfPlayOptions& options_;
  const Model& model_;
  std::deque<Member> members_;
  std::vector<Tally> recent_;  // By place: this rank's games since the last sync point.
  std::int64_t added_ = 0;
  std::int64_t added_at_ = 0;  // The step of the latest addition.
};

}  // namespace rltrain
