#include "train/setup/options.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "config/key_error.hpp"
#include "config/program_name.hpp"
#include "env/native.hpp"

namespace rltrain {
namespace {

/// The metrics for which lower is better. A user's environment that reports a metric under one of
/// these names also minimises it by default.
const Names& cost_metrics() {
  static const Names names = [] {
    Names all{"return_std"};
    for (const NativeTask& task : native_tasks()) {
      const EnvMetadata metadata = task.make()->metadata();
      for (const std::string& name : metadata.cost_metrics) {
        if (std::ranges::count(all, name) == 0) all.push_back(name);
      }
    }
    return all;
  }();
  return names;
}

constexpr std::string_view minimax_prefix = "minimax-";
constexpr std::size_t deepest_minimax = 6;

std::string read_opponent(const Setting& setting) {
  std::string name;
  decode(setting, name);
  const std::string word = lowercase(trim(name));
  if (word == random_opponent || minimax_depth(word)) return word;
  Path path;
  decode(setting, path);
  if (word.starts_with("minimax") && !std::filesystem::exists(path))
    setting.refuse(fmt::format("from {0}1 to {0}{1}", minimax_prefix, deepest_minimax));
  return path;
}

}  // namespace

void RunOptions::declare(Fields& fields) {
  fields.add("seed", seed, "Every random stream derives from this seed").at_least(0);
  fields
      .add("steps", steps,
           "Environment steps, summed over all workers; in offline training, updates")
      .at_least(1);
  fields.add("seconds", seconds, "Pause after this many seconds, counted anew in each invocation")
      .above(0);
  fields
      .add("stop_at", stop_at, "Pause at this step; schedules and eval.every still follow `steps`")
      .at_least(1);
  fields.add("init_from", init_from,
             "Start from the parameters and normalisers of this checkpoint or run");
  fields
      .add("threads", threads,
           "Threads for each worker's environments and updates; results do not depend on the "
           "number; unset: 1")
      .at_least(1)
      .at_most(1024);
}

void DatasetOptions::declare(Fields& fields) {
  fields.add({.key = "path",
              .type = "path, or list of paths",
              .help = "The offline dataset: safetensors files with D4RL's names",
              .read =
                  [this](const Setting& setting) {
                    if (!setting.value.is_array()) return decode(setting, paths.emplace_back());
                    decode(setting, paths);
                    if (paths.empty()) setting.refuse("a list of at least one file");
                  },
              .write =
                  [this] {
                    if (paths.empty()) return Value();
                    return paths.size() == 1 ? encode(paths.front()) : encode(paths);
                  },
              .is_required = true});
  fields.choice("use", use, {"only", "prefill"},
                "only: learn offline, and run.steps counts updates; prefill: load the data into "
                "the replay buffer, then learn online");
  fields.add("checksum", checksum,
             "The dataset's checksum. A run records it, and then refuses different data");
}

void BackTranslationOptions::declare(Fields& fields) {
  fields.add("speaker", speaker, "The speaker's checkpoint, or a run to use its best checkpoint")
      .required();
  fields
      .add("share", share,
           "The probability that a training episode uses an instruction from the speaker")
      .at_least(0)
      .at_most(1);
  fields
      .add("teacher_weight", imitation.teacher_weight,
           "The teacher-forcing loss's weight in back-translated episodes; unset: "
           "algorithm.teacher_weight")
      .at_least(0);
  fields
      .add("student_weight", imitation.student_weight,
           "The student-forcing loss's weight in back-translated episodes; unset: "
           "algorithm.student_weight")
      .at_least(0);
  fields.choice("mode", mode, {"greedy", "sample"},
                "The speaker's decoding: the most likely word, or a sampled word");
  fields.add(
      "shared_mask", shared_mask,
      "The speaker uses the follower's environmental dropout mask; false: an independent mask");
  fields.add("checksum", checksum,
             "The checksum of the speaker's parameters. A run records it, and then refuses a "
             "different speaker");
}

void EvalOptions::declare(Fields& fields) {
  fields
      .add("every", every,
           "Steps between evaluations; the last step is always evaluated; unset: run.steps / 20")
      .at_least(1);
  fields.add("episodes", episodes,
             "Episodes for each split, but a finite split is scored in full; 0: no evaluation");
  fields
      .add("holdout_episodes", holdout_episodes,
           "Episodes for the held-out score; unset: eval.episodes, or up to 1,000 if they take at "
           "most 2% of the run's steps")
      .at_least(1)
      .at_most(1'000'000);
  fields.choice("mode", mode, mode_names(),
                "The most likely action, a sampled action, or the most likely episode that beam "
                "search finds");
  fields.add("beam_width", beam_width, "Partial episodes that beam search keeps at each step")
      .at_least(1)
      .at_most(widest_beam);
  fields.add("count", count, "Parallel environments for each split").at_least(1).at_most(10'000);
  fields.add("max_steps", max_steps, "Longer episodes are truncated, with a warning").at_least(1);
  fields.add("metric", metric,
             "The metric that picks the best checkpoint: return, return_std, length, or one that "
             "the environment reports");
  fields.choice("goal", goal, {"max", "min"},
                "Maximise or minimise the metric; unset: max, but min for " + join(cost_metrics()) +
                    ", and loss against an opponent");
  fields.add("split", split,
             "The split that picks the best checkpoint; if the task defines splits, validation "
             "means the task's usual choice");
  fields.add("target", target, "Stop the run once the metric reaches this value");
  fields.add("splits", splits,
             "Named tables that override [env], to evaluate under other conditions");
  fields
      .add("opponent", opponent,
           "For two players: random, minimax-N, a checkpoint, or a run's best checkpoint; unset: "
           "random under [self_play], and otherwise the policy plays all seats")
      .read = [this](const Setting& setting) { opponent = read_opponent(setting); };
  fields.add("opponent_checksum", opponent_checksum,
             "The checksum of a trained opponent's parameters. A run records it, and then refuses "
             "a different opponent");
  fields.add("share_env", share_env,
             "For an environment that exists only once: make one copy, and evaluate on it between "
             "training episodes");
  fields.add("video", video, "Keep a GIF of each evaluation's first episode");
}

std::optional<std::size_t> minimax_depth(std::string_view opponent) {
  if (!opponent.starts_with(minimax_prefix)) return std::nullopt;
  const std::optional<std::size_t> depth = as_index(opponent.substr(minimax_prefix.size()));
  return depth >= 1U && depth <= deepest_minimax ? depth : std::nullopt;
}

const Names& outcome_names() {
  static const Names names{"win", "draw", "loss"};
  return names;
}

const Names& metric_names() {
  static const Names names{"return", "return_std", "length"};
  return names;
}

Goal default_goal(const EvalOptions& options) {
  if (options.opponent && options.metric == "loss") return Goal::min;
  return std::ranges::count(cost_metrics(), options.metric) > 0 ? Goal::min : Goal::max;
}

void CheckpointOptions::declare(Fields& fields) {
  fields
      .add("seconds", seconds,
           "Seconds between saves of `last`. It is also saved at each evaluation, unless it holds "
           "a replay buffer")
      .above(0);
  fields.add("keep", keep, "Keep only the N best of the evaluations' checkpoints; unset: all")
      .at_least(1);
}

void LogOptions::declare(Fields& fields) {
  fields.add("every", every, "Steps between lines of metrics.jsonl; unset: about run.steps / 200")
      .at_least(1);
  fields.add("tensorboard", tensorboard, "Also write the metrics as TensorBoard events");
  fields.add(
      "summaries", summaries,
      "Log histograms and norms of weights, gradients and advantages every N rounds; 0: never");
  fields.add("to", to, "Trackers that also get the run: mlflow, wandb").read =
      [this](const Setting& setting) {
        const Names trackers{"mlflow", "wandb"};
        to.emplace();
        for (const Value& item :
             setting.value.is_array() ? setting.value.items() : Value::Array{setting.value}) {
          const std::string& name = trackers[decode_choice({item, setting.key}, trackers)];
          if (!find_name(*to, name)) to->push_back(name);
        }
      };
  fields
      .add("python", python,
           "The interpreter that has the trackers' clients; unset: env.python, or python3")
      .read = [this](const Setting& setting) { python = decode_program_name(setting); };
}

void LogOptions::validate(const std::string& path) const {
  if (summaries == 0 || tensorboard) return;
  throw KeyError(join_key(path, "summaries"),
                 "summaries go to TensorBoard's file, which 'log.tensorboard' turns off",
                 "set it to true, or this to 0");
}

}  // namespace rltrain
