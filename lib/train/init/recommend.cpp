#include "train/init/recommend.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/os/machine.hpp"
#include "base/text/quantities.hpp"
#include "config/layers.hpp"
#include "metrics/statistics.hpp"
#include "net/inputs.hpp"
#include "train/setup/agents.hpp"

namespace rltrain {
namespace {

using Type = ObservationPart::Type;

/// A step slower than this many seconds costs far more than PPO's learning from it.
constexpr double costly_step = 100e-6;
constexpr const char* cheap_recipe = "cheap-steps";
constexpr const char* legged_recipe = "legged";
/// The legged recipe's minibatch has a chunk for each of so many threads.
constexpr std::size_t most_walking_threads = 8;

Value decay_from(double start) { return Value::table({{"from", start}, {"to", 0}}); }

class Recommender {
 public:
  Recommender(const EnvOptions& env, const EnvProfile& seen, CommentedConfig& config)
      : env_(env), seen_(seen), spaces_(seen.spaces), config_(config) {}

  void recommend(const GivenChoices& given) {
    const bool is_fresh = !given.has_initial_weights;
    describe_probe();
    const AlgorithmChoice choice = choose_algorithm(seen_, given);
    config_.set("algorithm.kind", kind_ = choice.kind, choice.reason);
    if (choice.uses_hindsight)
      config_.set("algorithm.hindsight", 4, "it has goals, so a failed episode can teach too");
    if (!seen_.agents.empty()) choose_policies();
    if (is_fresh) choose_sets();
    if (choice.recipe == Recipe::cheap_steps) return build_on_cheap_recipe();
    if (choice.recipe == Recipe::costly_steps) return build_on_costly_recipe();
    if (choice.recipe == Recipe::legged) return build_on_legged_recipe();
    choose_copies();
    if (is_fresh) scale_observations();
    if (is_fresh) scale_rewards();
    if (is_fresh) scale_actions();
    choose_horizon();
    if (kind_ == "ppo") tune_ppo();
    if (kind_ == "dqn") tune_dqn();
    if (is_fresh) tune_network();
  }

 private:
  bool is_on_policy() const { return kind_ == "ppo" || kind_ == "actor_critic"; }
  bool is_costly() const { return seen_.seconds_per_step > costly_step; }
  bool has_choices() const { return std::ranges::any_of(spaces_.action, &ActionPart::is_discrete); }
  bool has_reals() const { return !std::ranges::all_of(spaces_.action, &ActionPart::is_discrete); }
  bool is_sparse() const { return seen_.rewarded_steps * 20 < seen_.steps; }
  bool holds_codes(std::size_t part) const {
    return spaces_.observation[part].type == Type::byte &&
           seen_.parts[part].high < least_bright_byte;
  }
  bool has_large_picture() const { return picture_size(spaces_) > 10'000; }
  std::string step_cost() const { return describe_step_cost(seen_); }

  /// Groups the agents that can share a policy.
  RunSpaces groups_of_agents() const {
    if (seen_.agents.empty()) return {};
    AgentOptions options;
    read_options(options, Value::table({{"policies", suggest_policies(seen_.agents)}}), "agents");
    return assign_policies(options, seen_.agents);
  }

  void describe_probe() {
    if (seen_.agents.empty()) config_.remark(describe(spaces_));
    for (const PolicySpaces& policy : groups_of_agents()) config_.remark(describe(policy));
    const std::string steps = format_count(static_cast<std::int64_t>(seen_.steps));
    config_.remark(
        seen_.returns.empty()
            ? fmt::format("In {} random steps, no episode ended.", steps)
            : fmt::format("In {} random steps, {} lasted {:.4g} and returned {:.4g} on average.",
                          steps,
                          seen_.agents.empty() ? "an episode" : "one agent's share of an episode",
                          mean(seen_.lengths), mean(seen_.returns)));
    if (seen_.rewarded_steps == 0)
      config_.remark("None earned a reward, so learning may need a bonus: see env.train_wrappers.");
    if (spaces_.has_action_mask) config_.remark("It masks actions, and the policy will obey that.");
    if (spaces_.has_teacher)
      config_.remark("It has a teacher, which algorithm.teacher_weight = 1 would imitate.");
  }

  void choose_policies() {
    const Value policies = suggest_policies(seen_.agents);
    const bool is_shared = policies.members().size() == 1;
    if (!is_shared)
      config_.set("agents.policies", policies, "agents with different spaces need their own");
    if (is_shared && seen_.agents.size() == 2 && seen_.is_zero_sum) {
      config_.set("self_play.pool", SelfPlayOptions().pool,
                  "one player's gain is the other's loss");
      config_.set("eval.episodes", 200, "games against a random player");
    } else if (is_on_policy() && env_.is_remote() && seen_.agents.size() > 1 &&
               picture_size(spaces_) == 0) {
      config_.set("agents.central_critic", true, "the critic also sees the whole state");
    }
  }

  void choose_sets() {
    Value::Array named;
    Value masks = Value::table();
    std::optional<std::size_t> first_action;
    bool has_fixed_rows = false;
    for (const ItemEvidence& set : seen_.sets) {
      const ObservationPart& part = spaces_.observation[set.part];
      if (!set.is_set(spaces_)) {
        config_.remark(fmt::format(
            R"(If the order of {}'s {} rows means nothing, try network.items = ["{}"].)", part.name,
            part.shape[0], part.key()));
        continue;
      }
      has_sets_ = true;
      if (!first_action) first_action = set.first_action;
      if (!part.padding.empty()) {
        if (set.first_action) fit_padding(part, *set.first_action);
        continue;
      }
      named.emplace_back(part.key());
      has_fixed_rows |= set.starts_alike;
      if (set.mask) masks.set(part.key(), spaces_.observation[*set.mask].key());
    }
    if (!named.empty()) config_.set("network.items", named, "its rows are items of a set");
    if (!masks.members().empty())
      config_.set("network.item_masks", masks, "it is 0 wherever an item is all zeros");
    if (has_fixed_rows)
      config_.set("network.item_positions", true, "episodes start alike: a row is always one item");
    if (has_sets_ && has_choices()) {
      config_.set("network.score_items", first_action.has_value(),
                  first_action ? "each item has a choice that concerns it"
                               : "random play showed no choice for each item");
    }
    if (first_action > 0)
      config_.set("network.first_item_action", *first_action, "the choices before it pick no item");
  }

  void fit_padding(const ObservationPart& part, std::size_t first_action) {
    const std::size_t item_choices = spaces_.action[0].choices - first_action;
    if (item_choices < part.shape[0])
      config_.set("env.max_items", item_choices, "the action can pick one of so many items");
  }

  void build_on_cheap_recipe() {
    const Value recipe = load_layers(std::vector<Path>{cheap_recipe}).back();
    config_.extend(cheap_recipe, step_cost() + ", so new samples beat a second epoch");
    if (const std::int64_t agents = std::llround(seen_.steps_per_turn); agents > 1) {
      config_.set("env.count",
                  std::max<std::int64_t>(recipe.at("env").at("count").integer() / agents, 1),
                  fmt::format("each copy has {} agents that act at once", agents));
    }
    read_codes_as_numbers();
    if (env_.preprocess.reward_clip)
      config_.set("env.normalize_rewards", false, "rewards are clipped");
    scale_actions();
    choose_horizon();
    if (const std::size_t parts = spaces_.action_width(); parts > 1) {
      const double entropy = recipe.find_path("algorithm.entropy.from")->number();
      config_.set("algorithm.entropy.from",
                  std::ceil(1e4 * entropy / static_cast<double>(parts)) / 1e4,
                  fmt::format("the entropy is a sum over an action's {} numbers", parts));
    }
  }

  void build_on_costly_recipe() {
    config_.extend(kind_ == "dqn" ? "costly-steps-discrete" : "costly-steps",
                   has_cheap_steps(seen_) ? "it makes the most of each step"
                                          : step_cost() + ", so it makes the most of each");
    read_codes_as_numbers();
    choose_horizon();
  }

  void build_on_legged_recipe() {
    const Value recipe = load_layers(std::vector<Path>{legged_recipe}).back();
    config_.extend(legged_recipe, "PPO's settings for robots with legs");
    config_.set("run.steps", *recipe.find_path("run.steps"));
    config_.set("run.threads", std::min(usable_cores(), most_walking_threads),
                "the cores share the physics and the updates");
  }

  void choose_copies() {
    count_ = 1;
    if (env_.is_shared) return;
    const bool has_replay = !is_on_policy() && kind_ != "pqn";
    count_ = has_replay ? 1 : env_.is_vector() ? 64 : is_costly() || is_sparse() ? 8 : 16;
    config_.set("env.count", count_,
                has_replay         ? "a replay decorrelates the samples"
                : env_.is_vector() ? "one call steps them all"
                                   : "copies that are stepped side by side");
    const std::size_t processes = std::min(usable_cores(), count_);
    if (env_.is_remote() && is_costly() && processes > 1)
      config_.set("env.processes", processes, step_cost() + ", so the cores share them");
  }

  std::string range_of(std::size_t part) const {
    return fmt::format("{} went from {:.4g} to {:.4g}", spaces_.observation[part].name,
                       seen_.parts[part].low, seen_.parts[part].high);
  }

  /// Returns a part that it has made numbers of, if any. `env.bytes_as_floats` converts all byte
  /// parts, so codes beside an image stay as bytes.
  std::optional<std::size_t> read_codes_as_numbers() {
    std::optional<std::size_t> codes, picture;
    for (std::size_t i = 0; i < seen_.parts.size(); ++i) {
      if (spaces_.observation[i].type == Type::byte) (holds_codes(i) ? codes : picture) = i;
    }
    if (codes && picture)
      config_.remark(range_of(*codes) + ", but is divided by 255; give it another dtype.");
    if (!codes || picture) return std::nullopt;
    config_.set("env.bytes_as_floats", true, range_of(*codes) + ": codes, not pixels");
    return codes;
  }

  void scale_observations() {
    std::optional<std::size_t> widest = read_codes_as_numbers();
    for (std::size_t i = 0; i < seen_.parts.size(); ++i) {
      if (spaces_.observation[i].type == Type::real &&
          (!widest || seen_.parts[i].reach() > seen_.parts[*widest].reach()))
        widest = i;
    }
    const double reach = widest ? seen_.parts[*widest].reach() : 1;
    if (widest && (reach > 1.5 || reach < 0.5))
      config_.set("env.normalize_observations", true, range_of(*widest));
  }

  void scale_rewards() {
    if (env_.preprocess.reward_clip || seen_.rewarded_steps == 0) return;
    const std::string range =
        fmt::format("rewards went from {:.4g} to {:.4g}", seen_.rewards.low, seen_.rewards.high);
    const double reach = seen_.rewards.reach();
    if (is_on_policy()) {
      config_.set("env.normalize_rewards", true, range + ", and values learn best near 1");
    } else if (reach < 0.1 || reach > 100) {
      config_.set("env.reward_scale", std::pow(10, -std::round(std::log10(reach))), range);
    }
  }

  void scale_actions() {
    if (!is_on_policy()) return;
    for (const ActionPart& part : spaces_.action) {
      for (std::size_t i = 0; i < part.low.size(); ++i) {
        if (!part.is_bounded(i) || (part.low[i] == -1 && part.high[i] == 1)) continue;
        return config_.set("env.rescale_actions", true,
                           fmt::format("an action goes from {:.4g} to {:.4g}; the policy works in "
                                       "-1 to 1",
                                       part.low[i], part.high[i]));
      }
    }
  }

  void choose_horizon() {
    // Only a time limit tells how long a good policy's episodes will be.
    const double longest = seen_.truncations > 0 ? std::ranges::max(seen_.lengths) : INFINITY;
    if (longest > 300) {
      config_.set("algorithm.gamma", 0.99, "episodes may be long, so it looks 100 steps ahead");
      return;
    }
    const double gamma = longest <= 60 ? 0.95 : 0.98;
    config_.set("algorithm.gamma", gamma,
                fmt::format("episodes last up to {} steps, so it looks {:.0f} ahead", longest,
                            1 / (1 - gamma)));
  }

  void tune_ppo() {
    const bool is_frugal = !has_costly_picture(spaces_) && (is_costly() || is_sparse());
    const std::size_t samples = has_costly_picture(spaces_) ? 1024 : is_frugal ? 512 : 2048;
    const std::size_t streams =
        count_ * static_cast<std::size_t>(std::llround(seen_.steps_per_turn));
    const std::size_t rollout = std::max<std::size_t>(samples / streams, 16);
    config_.set("algorithm.rollout", rollout,
                !is_frugal    ? fmt::format("{} samples in a round", rollout * streams)
                : is_sparse() ? "short rounds make the most of rare rewards"
                              : "short rounds make the most of costly steps");
    if (has_costly_picture(spaces_) || has_sets_) {
      config_.set("algorithm.epochs", 4,
                  fmt::format("a pass over {} is costly", has_sets_ ? "sets" : "pictures"));
    }
    if (has_large_picture()) config_.set("algorithm.clip", 0.1, "a large CNN needs small updates");
    if (!is_frugal)
      config_.set("algorithm.minibatch", 256, "larger batches are faster for each sample");
    if (is_sparse() && !has_large_picture()) {
      config_.set("algorithm.normalize_advantages", false,
                  "in a round without a reward, that would only amplify noise");
    }
    if (has_choices())
      config_.set("algorithm.entropy", 0.01, "keeps the policy trying other choices");
    if (has_reals())
      config_.set("algorithm.initial_std", 0.6, "few of its first actions are then clipped");
    config_.set("optimizer.lr", decay_from(has_large_picture() ? 2.5e-4 : 1e-3),
                "falls to 0, so that the policy settles");
  }

  void tune_dqn() {
    config_.set("algorithm.n_steps", 3, "rewards spread back sooner");
    config_.set("algorithm.target_every", 250, "the targets keep up in a short run");
    if (has_large_picture()) config_.set("algorithm.replay", 50'000, "pictures take memory");
    config_.set("optimizer.lr", decay_from(has_large_picture() ? 1e-4 : 1e-3),
                "falls to 0, so that the policy settles");
  }

  void tune_network() {
    std::size_t features = 0;
    for (const ObservationPart& part : spaces_.observation) {
      if (is_image(part) && spaces_.observation.size() == 1) {
        return config_.set("network.hidden", Value::Array(),
                           "a picture gets a CNN, which needs no more layers");
      }
      features += is_image(part) ? 0 : feature_count(part);
    }
    if (is_on_policy() && features > 64 && !has_sets_) {
      config_.set("network.hidden", Value::Array{256, 256},
                  fmt::format("the observation has {} features", features));
    }
  }

  const EnvOptions& env_;
  const EnvProfile& seen_;
  const Spaces& spaces_;
  CommentedConfig& config_;
  std::string kind_;
  std::size_t count_ = 1;
  bool has_sets_ = false;
};

}  // namespace

void recommend(const EnvOptions& env, const EnvProfile& profile, const GivenChoices& given,
               CommentedConfig& config) {
  Recommender(env, profile, config).recommend(given);
}

}  // namespace rltrain
