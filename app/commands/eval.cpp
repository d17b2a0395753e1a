#include <fmt/format.h>

#include "base/error.hpp"
#include "command.hpp"
#include "config/difference.hpp"
#include "train/best.hpp"
#include "train/evaluator.hpp"

namespace rltrain {
namespace {

void require_same_policy(const Config& saved, const Config& config) {
  for (const std::string& key : changed_keys(saved.resolved, config.resolved)) {
    const bool is_network =
        key.starts_with("network.") && key != "network.backend" && key != "network.device";
    if (!is_network && !key.starts_with("env.normalize") && key != "algorithm.kind") continue;
    throw UsageError(
        fmt::format("'{}' is part of the saved policy, so --set cannot change it here", key));
  }
}

/// A config that is native throughout names no code, so whatever runs then is the user's own --set.
void require_no_foreign_code(const Config& saved, const EnvOptions& env) {
  if (!saved.names_foreign_code() || env.foreign_code().empty()) return;
  throw UsageError(fmt::format(
      "this checkpoint's environment would run {}\n  add --trust if you know where it comes from",
      env.foreign_code()));
}

std::string describe_own_metrics(const Value& metrics) {
  std::string text;
  for (const auto& [name, value] : metrics.members()) {
    if (!find_name(metric_names(), name)) text += fmt::format(", {} {:.4g}", name, value.number());
  }
  return text;
}

class EvalCommand final : public Command {
 public:
  void declare(Arguments& arguments) override {
    arguments.required("--checkpoint", path_, "A checkpoint file, or a run for its best");
    arguments.option("--episodes", "N", episodes_, "By default as many as the run evaluated on");
    arguments.option("--seed", "S", seed_, "For other episodes than the run's");
    arguments.option("--split", "NAME", split_, "One of the run's splits, or holdout");
    arguments.option("--mode", "greedy|sample", mode_, "By default the run's");
    arguments.option("--video", "FILE.gif", video_, "Draw the first episode, through Gymnasium");
    arguments.flag("--trust", trust_, "Run the Python or the library that the checkpoint names");
    arguments.assignments(assignments_);
  }

  int execute(Context& context) override {
    const Path path = checkpoint_at(path_, context.log);
    const Checkpoint checkpoint = read_checkpoint(path);
    const Config saved = resolve_config({saved_layer(checkpoint.config, path.string())});
    const Plan plan = plan_of(checkpoint, path, parse_assignments(assignments_));
    require_same_policy(saved, plan.config);
    const Trial trial = choose_trial(plan);
    const EnvOptions& env = plan.config.env_of(trial.split);
    if (!trust_) require_no_foreign_code(saved, env);
    for (const std::string& notice : plan.config.notices) context.log.warn(notice);

    require_backend(plan);
    const Weights weights = load_weights(plan, checkpoint);
    if (video_) film(plan, weights, trial);
    const Score score = Evaluator(plan, trial.split, heartbeat_).score(weights, trial);
    if (const auto warning = score.warning(plan.config.eval)) context.log.warn(*warning);

    const Value metrics = score.metrics();
    const std::string& mode = mode_names()[static_cast<std::size_t>(trial.mode)];
    context.print(
        Value::table({{"step", checkpoint.step},
                      {"split", trial.split},
                      {"mode", mode},
                      {"episodes", trial.episodes},
                      {"metrics", metrics},
                      {"returns", encode(score.returns)}}),
        fmt::format(
            "return {:.2f} +- {:.2f}, length {:.1f}{} ({} {} episodes of {}, split {}, step {})\n",
            metrics.at("return").number(), metrics.at("return_std").number(),
            metrics.at("length").number(), describe_own_metrics(metrics), trial.episodes, mode,
            env.id, trial.split, format_count(checkpoint.step)));
    return 0;
  }

 private:
  Trial choose_trial(const Plan& plan) const {
    Trial trial = trial_of(plan, plan.config.eval.split);
    if (trial.episodes == 0) trial.episodes = EvalOptions().episodes;
    if (episodes_) decode({*episodes_, "--episodes", {.low = {{1, true}}}}, trial.episodes);
    if (seed_) {
      std::int64_t seed = 0;
      decode({*seed_, "--seed", {.low = {{0, true}}}}, seed);
      trial.seed = Seed(static_cast<std::uint64_t>(seed));
    }
    if (split_) {
      Names splits = plan.config.split_names();
      splits.emplace_back(holdout_split);
      trial.split = splits[decode_choice({*split_, "--split"}, splits)];
    }
    if (mode_) trial.mode = static_cast<Mode>(decode_choice({*mode_, "--mode"}, mode_names()));
    return trial;
  }

  void film(const Plan& plan, const Weights& weights, Trial trial) {
    if (lowercase(Path(*video_).extension().string()) != ".gif")
      throw UsageError(fmt::format("--video {}: it writes a GIF, so name a .gif", *video_));
    Filming filming = plan.config.env_of(trial.split).film(plan.config.sync->timeout);
    Evaluator evaluator(plan, trial.split, heartbeat_, std::move(filming.environment), 1);
    trial.episodes = 1;
    evaluator.score(weights, trial);
    write_output(*video_, filming.develop());
  }

  std::string path_;
  std::optional<std::string> episodes_, seed_, split_, mode_, video_;
  bool trust_ = false;
  Names assignments_;
  Heartbeat heartbeat_;
};

}  // namespace

std::unique_ptr<Command> make_eval_command() { return std::make_unique<EvalCommand>(); }

}  // namespace rltrain
