#pragma once

#include <atomic>
#include <deque>

#include "sync/communicator.hpp"
#include "train/setup/model.hpp"

namespace rltrain {

/// The past policies that self-play trains against, with their Elo ratings. The first member has
/// rating 0. Each later member gets, and keeps, the learner's performance rating in the training
/// games against the pool since the previous addition.
///
/// Every rank has the same pool, which its workers share. It changes only at sync points.
class OpponentPool {
 public:
  struct Member {
    /// The number of members added before this one. Its place in the pool is `number` modulo
    /// `self_play.pool`.
    std::int64_t number;
    PolicyWeights weights;
    Preprocessor preprocessor;
    double rating;
    /// The learner's results against this member since the latest addition, on all ranks. A win is
    /// 2 half points, and a draw 1.
    std::int64_t games = 0, half_points = 0;
  };

  /// Starts with the model as it is now.
  OpponentPool(const Plan& plan, const Model& model);

  const std::deque<Member>& members() const { return members_; }
  std::size_t place_of(std::int64_t number) const {
    return static_cast<std::size_t>(number) % options_.pool;
  }
  /// The newest member's rating. None if no games are played against the pool.
  std::optional<double> rating() const;

  /// Counts a game against this member, unless it has left the pool. `lead` is the learner's return
  /// minus its opponent's. Any worker may call this.
  void record_game(std::int64_t number, double lead);

  /// Every rank calls this at every sync point. It adds the model to the pool when due.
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
