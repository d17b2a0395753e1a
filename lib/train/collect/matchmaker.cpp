#include "train/collect/matchmaker.hpp"

#include <array>

namespace rltrain {

Matchmaker::Matchmaker(const Plan& plan, OpponentPool& pool, AgentRunner& runner,
                       ThreadPool& threads)
    : pool_(pool),
      runner_(runner),
      latest_(plan.config.self_play->latest),
      games_(runner.num_envs()) {
  constexpr std::array<std::size_t, 2> both{0, 1};
  while (players_.size() < plan.config.self_play->pool)
    players_.emplace_back(plan, plan.policy(), both, runner,
                          PlayOptions{.is_training = true, .threads = threads});
}

void Matchmaker::reset(std::size_t env_index, Seed seed) {
  games_[env_index].random = Random(seed);
  draw(games_[env_index]);
}

void Matchmaker::draw(Game& game) const {
  const auto& members = pool_.members();
  game.member = game.random.uniform() < latest_ ? no_member
                                                : members[game.random.below(members.size())].number;
  game.agent = game.random.below(2);
}

void Matchmaker::act(Progress progress) {
  for (std::size_t place = 0; place < pool_.members().size(); ++place) {
    const OpponentPool::Member& member = pool_.members()[place];
    const auto plays = [&](std::size_t seat) {
      return is_opponent(seat) && pool_.place_of(games_[runner_.env_of(seat)].member) == place;
    };
    players_[place].act({member.weights.parameters, static_cast<std::uint64_t>(member.number)},
                        member.preprocessor, progress, plays);
  }
}

void Matchmaker::end_game(const AgentRunner::Episode& episode) {
  Game& game = games_[episode.env_index];
  if (game.member != no_member) pool_.record_game(game.member, lead_of(1 - game.agent, episode));
  draw(game);
}

void Matchmaker::persist(const Archive& archive) {
  archive.array("games", games_);
  for (std::size_t place = 0; place < players_.size(); ++place)
    players_[place].persist(archive.within(std::to_string(place)));
  for (const Game& game : games_) {
    if (game.agent > 1 ||
        (game.member != no_member && pool_.place_of(game.member) >= pool_.members().size()))
      throw Failure("the checkpoint's games do not fit its pool of opponents");
  }
}

}  // namespace rltrain
