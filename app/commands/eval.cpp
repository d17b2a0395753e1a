#include <fmt/format.h>

#include "base/error.hpp"
#include "command.hpp"
#include "config/difference.hpp"
#include "train/best.hpp"
#include "train/evaluator.hpp"

namespace rltrain {
namespace {

void require_same_policy(const Checkpoint& checkpoint, const Config& config) {
  const Config saved = resolve_config({saved_layer(checkpoint.config, "")});
  for (const std::string& key : changed_keys(saved.resolved, config.resolved)) {
    const bool is_network =
        key.starts_with("network.") && key != "network.backend" && key != "network.device";
    if (!is_network && !key.starts_with("env.normalize") && key != "algorithm.kind") continue;
    throw UsageError(
        fmt::format("'{}' is part of the saved policy, so --set cannot change it here", key));
  }
}

class EvalCommand final : public Command {
 public:
  void declare(Arguments& arguments) override {
    arguments.required("--checkpoint", path_, "A checkpoint file, or a run for its best");
    arguments.option("--episodes", "N", episodes_, "By default as many as the run evaluated on");
    arguments.option("--seed", "S", seed_, "For other episodes than the run's");
    arguments.option("--split", "NAME", split_, "One of the run's splits, or holdout");
    arguments.option("--mode", "greedy|sample", mode_, "By default the run's");
    arguments.assignments(assignments_);
  }

  int execute(Context& context) override {
    const Path path = checkpoint_at(path_, context.log);
    const Checkpoint checkpoint = read_checkpoint(path);
    const Plan plan = plan_of(checkpoint, path, parse_assignments(assignments_));
    require_same_policy(checkpoint, plan.config);
    for (const std::string& notice : plan.config.notices) context.log.warn(notice);
    const Trial trial = choose_trial(plan);
    Heartbeat heartbeat;
    const Score score = evaluate(plan, load_weights(plan, checkpoint), trial, heartbeat);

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
            "return {:.2f} +- {:.2f}, length {:.1f} ({} {} episodes of {}, split {}, step {})\n",
            metrics.at("return").number(), metrics.at("return_std").number(),
            metrics.at("length").number(), trial.episodes, mode, plan.config.env->id, trial.split,
            format_count(checkpoint.step)));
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

  std::string path_;
  std::optional<std::string> episodes_, seed_, split_, mode_;
  Names assignments_;
};

}  // namespace

std::unique_ptr<Command> make_eval_command() { return std::make_unique<EvalCommand>(); }

}  // namespace rltrain
