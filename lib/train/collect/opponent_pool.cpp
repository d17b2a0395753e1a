#include "train/collect/opponent_pool.hpp"

#include "metrics/elo.hpp"

namespace rltrain {

OpponentPool::OpponentPool(const Plan& plan, const Model& model)
    : plan_(plan), options_(*plan.config.self_play), model_(model), recent_(options_.pool) {
  add_model(0);
}

std::optional<double> OpponentPool::rating() const {
  return options_.latest < 1 ? std::optional(newest().rating) : std::nullopt;
}

void OpponentPool::record_game(std::int64_t number, double lead) {
  const std::size_t place = place_of(number);
  if (members_[place].number != number) return;
  ++recent_[place].games;
  recent_[place].half_points += lead > 0 ? 2 : lead < 0 ? 0 : 1;
}

// The sums are of whole numbers, so they do not depend on when the sync points fall.
void OpponentPool::update(std::int64_t step, Communicator& communicator, Heartbeat& heartbeat) {
  std::vector<double> sums;
  for (std::size_t place = 0; place < members_.size(); ++place) {
    sums.push_back(static_cast<double>(recent_[place].games.exchange(0)));
    sums.push_back(static_cast<double>(recent_[place].half_points.exchange(0)));
  }
  communicator.sum(std::span(sums), heartbeat);
  for (std::size_t place = 0; place < members_.size(); ++place) {
    members_[place].games += static_cast<std::int64_t>(sums[2 * place]);
    members_[place].half_points += static_cast<std::int64_t>(sums[2 * place + 1]);
  }
  if (step / options_.every == added_at_ / options_.every) return;
  added_at_ = step;
  add_model(rate_learner());
}

double OpponentPool::rate_learner() const {
  // One virtual draw keeps the rating finite, even if every game was won.
  std::vector<Match> matches{{newest().rating, 1, 0.5}};
  for (const Member& member : members_)
    matches.push_back({member.rating, static_cast<double>(member.games),
                       static_cast<double>(member.half_points) / 2});
  return performance_rating(matches);
}

void OpponentPool::add_model(double rating) {
  for (Member& member : members_) member.games = member.half_points = 0;
  const PolicyWeights weights{model_.parameters.values(), model_.normalizers};
  Member member{added_, weights, weights.preprocessor(plan_), rating};
  if (members_.size() < options_.pool) {
    members_.push_back(std::move(member));
  } else {
    members_[place_of(added_)] = std::move(member);
  }
  ++added_;
}

void OpponentPool::persist(const Archive& checkpoint) {
  const Archive archive = checkpoint.within("self_play");
  archive.scalar("added", added_);
  archive.scalar("added_at", added_at_);
  if (added_ < 1) throw Failure("the checkpoint's pool of opponents is empty");
  members_.resize(std::min(static_cast<std::size_t>(added_), options_.pool),
                  Member(members_.front()));
  for (std::size_t place = 0; place < members_.size(); ++place) {
    Member& member = members_[place];
    const Archive member_archive = archive.within("pool").within(std::to_string(place));
    member_archive.scalar("number", member.number);
    member_archive.scalar("rating", member.rating);
    member_archive.scalar("games", member.games);
    member_archive.scalar("half_points", member.half_points);
    member.weights.persist(member_archive, plan_.policy());
    if (archive.is_loading()) member.preprocessor = member.weights.preprocessor(plan_);
  }
}

}  // namespace rltrain
