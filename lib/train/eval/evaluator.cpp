#include "train/eval/evaluator.hpp"

#include <cmath>
#include <deque>

#include "simd/denormals.hpp"
#include "train/collect/player.hpp"
#include "train/eval/episode_watch.hpp"
#include "train/setup/opponent.hpp"
#include "train/setup/refusals.hpp"

namespace rltrain {

/// A player whose weights do not change.
struct FrozenPlayer {
  FrozenPlayer(const Plan& plan, const Weights& weights, std::size_t policy, const Team& team,
               Runner& runner, Mode mode)
      : player(plan, plan.policies[policy], team, runner, {.mode = mode}),
        parameters{weights.policies[policy].parameters},
        preprocessor(weights.policies[policy].preprocessor(plan)) {}

  void act(FunctionRef<bool(std::size_t seat)> plays) {
    player.act(parameters, preprocessor, {}, plays);
  }

  Player player;
  ParameterView parameters;
  Preprocessor preprocessor;
};

/// Takes what a policy acts on out of an agent's observation.
struct ActingView {
  explicit ActingView(const Spaces& spaces)
      : map(spaces, spaces.for_acting()),
        width(spaces.for_acting().observation_width()),
        mask(spaces.row_layout()[Role::action_mask]),
        parts(std::ssize(spaces.action)) {}

  /// Whether any mask allows more than one action.
  bool has_choice(std::span<const float> observation) const {
    return mask.size == 0 ||
           std::ssize(mask.of(observation)) - std::ranges::count(mask.of(observation), 0.0F) >
               parts;
  }

  Floats of(std::span<const float> observation) const {
    Floats row(width);
    map.copy(observation, row);
    return row;
  }

  RowMap map;
  std::size_t width;
  Range mask;
  std::ptrdiff_t parts;  // Of the action.
};

/// Plays the episodes of one request.
class Evaluator::Match {
 public:
  /// Without `weights`, the evaluated agents act at random.
  Match(Evaluator& evaluator, const Weights* weights, const EvalRequest& request,
        const EvalObserver& observer)
      : evaluator_(evaluator),
        plan_(evaluator.plan_),
        runner_(evaluator.runner_),
        request_(request),
        observer_(observer),
        watch_(observer, plan_.config.eval.max_steps),
        result_(request.episodes, plan_.config, evaluator.env_),
        acting_views_(derive_from_spaces(runner_.agents(),
                                         [](const Spaces& spaces) { return ActingView(spaces); })),
        policy_of_(runner_.agents().size()),
        episode_of_(runner_.num_envs()),
        found_actions_(runner_.num_envs()) {
    if (weights != nullptr && request.mode == Mode::beam) start_search();
    for (std::size_t policy = 0; policy < plan_.policies.size(); ++policy) {
      if (weights != nullptr)
        players_.emplace_back(plan_, *weights, policy, evaluator.teams_[policy], runner_,
                              request.mode);
      for (const std::size_t agent : evaluator.teams_[policy]) policy_of_[agent] = policy;
    }
    for (std::size_t agent = 0; plan_.opponent && plan_.opponent->trained && agent < 2; ++agent) {
      const Opponent::Trained& trained = *plan_.opponent->trained;
      opponents_.emplace_back(trained.plan, trained.weights,
                              plan_.opponent->policy_for(runner_.agents()[agent]), Team{agent},
                              runner_, request.mode);
    }
    if (request.artifact) result_.artifacts.resize(request.episodes);
    if (evaluator.dataset() != nullptr) result_.summarize = evaluator.dataset()->summarize;
  }

  /// If `most_turns` cuts it off, the result has the episodes before the first unfinished one:
  /// keeping later ones too would favour the short.
  EvalResult play(std::size_t most_turns = SIZE_MAX) && {
    most_turns_ = most_turns;
    runner_.restart();
    std::ranges::fill(runner_.active(), 0);
    start_episodes();
    while (started_ > finished_ && started_ - finished_ <= most_turns_ - turns_) {
      turns_ += started_ - finished_;
      watch_.step();
      search_ ? follow_search() : choose_actions();
      runner_.step();
      runner_.drain([this](std::size_t seat, const Transition& step) { record_step(seat, step); });
      for (const Runner::Episode& episode : runner_.ended_episodes()) {
        record_episode(episode);
        watch_.episode_ended();
        runner_.active()[episode.env_index] = 0;
        ++finished_;
        longest_ = std::max(longest_, static_cast<std::size_t>(episode.length));
      }
      if (!runner_.ended_episodes().empty()) start_episodes();
    }
    std::size_t complete = started_;
    for (std::size_t env_index = 0; env_index < runner_.num_envs(); ++env_index) {
      if (runner_.active()[env_index] != 0) complete = std::min(complete, episode_of_[env_index]);
    }
    result_.keep(complete);
    return std::move(result_);
  }

 private:
  /// Whether the evaluated policies control this agent in the copy's current episode.
  bool is_evaluated(std::size_t env_index, std::size_t agent) const {
    return !plan_.opponent || episode_of_[env_index] % 2 == agent;
  }
  bool is_evaluated(std::size_t seat) const {
    return is_evaluated(runner_.env_of(seat), runner_.agent_of(seat));
  }

  void start_search() {
    require_searchable(plan_.config, runner_.environment());
    search_.emplace(
        plan_, create_environment(evaluator_.env_, env_request(plan_.config, request_.beam_width)),
        request_.beam_width, evaluator_.heartbeat_);
  }

  /// Under a limit, episodes that run side by side could all be cut off. So no more run than have
  /// finished, and only as many as fit if each is as long as the longest so far.
  bool has_room_for_another() const {
    const std::size_t running = started_ - finished_;
    if (most_turns_ == SIZE_MAX || running == 0) return true;
    return running < finished_ && (running + 1) * longest_ <= most_turns_ - turns_;
  }

  void start_episodes() {
    for (std::size_t env_index = 0; env_index < runner_.num_envs(); ++env_index) {
      if (started_ == request_.episodes || turns_ == most_turns_ || !has_room_for_another()) return;
      if (runner_.active()[env_index] == 0) start_episode(env_index);
    }
  }

  void start_episode(std::size_t env_index) {
    runner_.active()[env_index] = 1;
    episode_of_[env_index] = started_++;
    const EpisodeDataset* dataset = evaluator_.dataset();
    const std::size_t number = dataset != nullptr
                                   ? episode_of_[env_index] * dataset->count / request_.episodes
                                   : episode_of_[env_index];
    const Value item = dataset != nullptr ? Value(number) : Value();
    const Seed seed = request_.seed / request_.stream / request_.split / number;
    runner_.reset(env_index, seed, item);
    if (!search_) return;

    using enum BeamSearch::Until;
    const std::vector<BeamSearch::Candidate> found = search_->search(
        players_.front().parameters, players_.front().preprocessor, Runner::environment_seed(seed),
        item, request_.pick ? all_end : leader_ends, [&] { watch_.step(); });
    const std::vector<std::size_t>& actions =
        found[request_.pick ? request_.pick(found) : 0].actions;
    found_actions_[env_index].assign(actions.rbegin(), actions.rend());
    watch_.episode_ended();
  }

  void follow_search() {
    for (std::size_t seat = 0; seat < runner_.seat_count(); ++seat) {
      if (!runner_.must_act(seat)) continue;
      if (found_actions_[seat].empty())
        throw Failure("an episode did not repeat what the beam search saw: try `rltrain check`");
      runner_.choose(seat, {&found_actions_[seat].back(), 1});
      found_actions_[seat].pop_back();
    }
  }

  void choose_actions() {
    for (FrozenPlayer& player : players_)
      player.act([this](std::size_t seat) { return is_evaluated(seat); });
    for (std::size_t seat = 0; players_.empty() && seat < runner_.seat_count(); ++seat) {
      if (runner_.must_act(seat) && is_evaluated(seat)) runner_.choose_at_random(seat);
    }
    for (FrozenPlayer& player : opponents_)
      player.act([this](std::size_t seat) { return !is_evaluated(seat); });
    if (!plan_.opponent || plan_.opponent->trained) return;
    for (std::size_t seat = 0; seat < runner_.seat_count(); ++seat) {
      if (!runner_.must_act(seat) || is_evaluated(seat)) continue;
      if (!evaluator_.minimax_) {
        runner_.choose_at_random(seat);
        continue;
      }
      evaluator_.minimax_->choose(runner_, seat, [this] {
        evaluator_.heartbeat_.beat();
        if (observer_.on_step) observer_.on_step();
      });
    }
  }

  void record_step(std::size_t seat, Transition step) {
    const std::size_t episode = episode_of_[runner_.env_of(seat)], agent = runner_.agent_of(seat);
    result_.traces[episode].add(step);
    if (!is_evaluated(seat)) return;
    const ActingView& view = *acting_views_[agent];
    result_.behaviour.add(step, view.has_choice(step.observation));
    if (!observer_.on_transition) return;
    std::vector<float> action(step.action.size());
    plan_.policies[policy_of_[agent]].action_scale.to_environment(*runner_.agents()[agent].spaces,
                                                                  step.action, action);
    step.action = action;
    const Floats before = view.of(step.observation), after = view.of(step.next_observation);
    step.observation = before;
    step.next_observation = after;
    observer_.on_transition(policy_of_[agent], episode * runner_.agents().size() + agent, step);
  }

  void record_episode(const Runner::Episode& episode) {
    const std::size_t number = episode_of_[episode.env_index];
    const double total = mean_return(
        episode, [&](std::size_t agent) { return is_evaluated(episode.env_index, agent); });
    result_.returns[number] = std::isnan(total) ? 0 : total;
    result_.lengths[number] = episode.length;
    if (runner_.environment().was_cut_short(episode.env_index)) ++result_.cut_episodes;
    result_.reports[number] = report(episode);
    if (request_.artifact) {
      result_.artifacts[number] =
          runner_.environment().artifact(episode.env_index, *request_.artifact);
    }
  }

  /// The environment's metrics, each named policy's return, and the outcome against an opponent.
  Value report(const Runner::Episode& episode) {
    Value metrics = Value::table();
    const Value reported = runner_.metrics(episode.env_index);
    for (const auto& [name, value] : reported.members())
      metrics.set(plan_.config.reported_name(name), value);
    for (std::size_t policy = 0; policy < plan_.policies.size(); ++policy) {
      const std::string& name = plan_.policies[policy].name;
      if (name.empty()) continue;
      metrics.set(return_metric(name), mean_return(episode, [&](std::size_t agent) {
                    return is_evaluated(episode.env_index, agent) && policy_of_[agent] == policy;
                  }));
    }
    if (!plan_.opponent) return metrics;
    const double lead = lead_of(episode_of_[episode.env_index] % 2, episode);
    const std::size_t outcome = lead > 0 ? 0 : lead == 0 ? 1 : 2;
    for (std::size_t i = 0; i < outcome_names().size(); ++i)
      metrics.set(outcome_names()[i], i == outcome ? 1.0 : 0.0);
    return metrics;
  }

  Evaluator& evaluator_;
  const Plan& plan_;
  Runner& runner_;
  const EvalRequest& request_;
  const EvalObserver& observer_;
  EpisodeWatch watch_;
  EvalResult result_;
  std::deque<FrozenPlayer> players_;    // By policy.
  std::deque<FrozenPlayer> opponents_;  // By agent. Empty unless the opponent is a checkpoint.
  std::optional<BeamSearch> search_;
  // By agent.
  std::vector<std::shared_ptr<ActingView>> acting_views_;
  std::vector<std::size_t> policy_of_;
  std::size_t started_ = 0, finished_ = 0;
  std::size_t turns_ = 0, most_turns_ = SIZE_MAX;  // Summed over the copies.
  std::size_t longest_ = 0;                        // Of the finished episodes.
  // By copy.
  std::vector<std::size_t> episode_of_;
  std::vector<std::vector<float>> found_actions_;  // The search's remaining actions, in reverse.
};

Evaluator::Evaluator(const Plan& plan, const EnvOptions& env, const EnvRequest& request,
                     Heartbeat& heartbeat)
    : plan_(plan),
      env_(env),
      heartbeat_(heartbeat),
      runner_(create_environment(env, request), env.id, request.num_envs, heartbeat),
      teams_(seat_policies(plan.config, plan.spaces(), runner_.agents(), "env")) {
  if (!plan.opponent) return;
  require_two_players(env, runner_.agents().size(), "eval.opponent");
  if (const std::optional<std::size_t> depth = plan.opponent->minimax_depth)
    minimax_.emplace(create_environment(env, env_request(plan.config, 1)), *depth);
}

EvalRequest Evaluator::default_request(std::string_view split) const {
  const EvalOptions& options = plan_.config.eval;
  return {std::string(split), dataset() != nullptr ? dataset()->count : options.episodes,
          options.mode, options.beam_width, plan_.seed()};
}

EvalResult Evaluator::score(const Weights& weights, const EvalRequest& request,
                            const EvalObserver& observer) {
  const simd::FlushDenormals flush;
  return Match(*this, &weights, request, observer).play();
}

std::optional<EvalResult> Evaluator::score_random_play(const EvalRequest& request,
                                                       std::size_t turns,
                                                       const EvalObserver& observer) {
  const simd::FlushDenormals flush;
  EvalResult result = Match(*this, nullptr, request, observer).play(turns);
  return result.returns.empty() ? std::nullopt : std::optional(std::move(result));
}

void Evaluator::start_camera(const std::string& format) {
  if (camera_) return;
  if (env_.is_shared) throw UsageError("a video needs a second copy, which eval.share_env forbids");
  EnvRequest wanted = env_request(plan_.config, 1);
  wanted.video_format = format;
  camera_.reset(new Evaluator(plan_, env_, wanted, heartbeat_));
}

std::string Evaluator::record_video(const Weights& weights, EvalRequest request,
                                    const EvalObserver& observer) {
  start_camera();
  request.episodes = 1;
  camera_->score(weights, request, observer);
  return camera_->runner_.environment().encode_video();
}

}  // namespace rltrain
