#include "train/collect/matchmaker.hpp"

namespace rltrain {

Matchmaker::Matchmaker(const Plan& plan, OpponentPool& pool, Runner& runner, ThreadPool& threads)
    : pool_(pool),
      runner_(runner),
      latest_(plan.config.self_play->latest),
      policy_envs_(plan.config.env_roles().policy()),
      games_(runner.num_envs()) {
  while (players_.size() < plan.config.self_play->pool) {
    players_.emplace_back(plan, plan.policy(), Team{0, 1}, runner,
                          PlayOptions{.is_training = true, .threads = threads});
  }
}

void Matchmaker::on_reset(std::size_t env_index, Seed seed) {
  games_[env_index].random = Random(seed / "opponents");
  if (policy_envs_.contains(env_index)) draw(env_index);
}

void Matchmaker::draw(std::size_t env_index) {
  Game& game = games_[env_index];
  const auto& members = pool_.members();
  game.member = game.random.uniform() < latest_ ? no_member
                                                : members[game.random.below(members.size())].number;
  game.agent = game.random.below(2);
  mark_seats(env_index);
}

void Matchmaker::mark_seats(std::size_t env_index) {
  const Game& game = games_[env_index];
  for (const std::size_t agent : {0, 1}) {
    const bool is_opponent = game.member != no_member && game.agent == agent;
    runner_.recorded()[runner_.seat(env_index, agent)] = is_opponent ? 0 : 1;
  }
}

void Matchmaker::after_choices(Progress progress) {
  for (std::size_t place = 0; place < pool_.members().size(); ++place) {
    const OpponentPool::Member& member = pool_.members()[place];
    const auto plays = [&](std::size_t seat) {
      return runner_.recorded()[seat] == 0 &&
             pool_.place_of(games_[runner_.env_of(seat)].member) == place;
    };
    players_[place].act({member.weights.parameters, static_cast<std::uint64_t>(member.number)},
                        member.preprocessor, progress, plays);
  }
}

void Matchmaker::on_episode_end(const Runner::Episode& episode) {
  const Game& game = games_[episode.env_index];
  if (game.member != no_member) pool_.record_game(game.member, lead_of(1 - game.agent, episode));
  draw(episode.env_index);
}

void Matchmaker::persist(const Archive& collector) {
  const Archive archive = collector.within("opponents");
  archive.array("games", games_);
  for (std::size_t place = 0; place < players_.size(); ++place)
    players_[place].persist(archive.within(std::to_string(place)));
  for (std::size_t env_index = 0; env_index < games_.size(); ++env_index) {
    const Game& game = games_[env_index];
    if (game.agent > 1 ||
        (game.member != no_member && pool_.place_of(game.member) >= pool_.members().size()))
      throw Failure("the checkpoint's games do not fit its pool of opponents");
    mark_seats(env_index);
  }
}

}  // namespace rltrain
