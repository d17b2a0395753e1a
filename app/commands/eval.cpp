#include <fmt/format.h>

#include "base/error.hpp"
#include "base/os/replace_file.hpp"
#include "base/text/json.hpp"
#include "base/text/quantities.hpp"
#include "command.hpp"
#include "config/difference.hpp"
#include "config/toml_reader.hpp"
#include "config/toml_writer.hpp"
#include "env/gymnasium/python_options.hpp"
#include "net/python/module.hpp"
#include "store/dataset/names.hpp"
#include "store/dataset/writer.hpp"
#include "store/output_file.hpp"
#include "store/run_directory.hpp"
#include "train/back_translation/rescorer.hpp"
#include "train/eval/best.hpp"
#include "train/eval/criterion.hpp"
#include "train/eval/evaluator.hpp"
#include "train/eval/score_labels.hpp"
#include "train/run/attach_opponent.hpp"
#include "train/run/start_settings.hpp"
#include "train/setup/opponent.hpp"

namespace rltrain {
namespace {

constexpr double default_speaker_weight = 0.7;

void require_same_policy(const Config& saved, const Config& config) {
  const Names computing{"network.backend", "network.device", "network.precision", "network.chunk",
                        "network.python"};
  for (const std::string& key : changed_keys(saved.resolved, config.resolved)) {
    const bool is_for_torch_layer = key.ends_with(".path") || key.ends_with(".threads");
    const bool is_network =
        key.starts_with("network.") && !find_name(computing, key) && !is_for_torch_layer;
    if (!is_network && !key.starts_with("env.normalize") && !key.starts_with("agents.") &&
        key != "algorithm.kind" && key != "env.rescale_actions")
      continue;
    throw UsageError(
        fmt::format("'{}' is part of the saved policy, so --set cannot change it here", key));
  }
}

/// Throws if the checkpoint names Python or a plug-in to run. If its config is all native, any such
/// code comes from the user's own --set and is allowed, unless it could inherit an expression.
void require_no_foreign_code(const Config& saved, const EnvOptions& env) {
  if (env.foreign_code().empty()) return;
  if (!saved.names_foreign_code() && !has_python_expression(saved.resolved)) return;
  throw UsageError(fmt::format(
      "this checkpoint's environment would run {}\n  add --trust if you know where it comes from",
      env.foreign_code()));
}

std::string describe(const Value& metrics) {
  std::string text =
      fmt::format("return {:.2f} +- {:.2f}, length {:.1f}", metrics.at("return").number(),
                  metrics.at("return_std").number(), metrics.at("length").number());
  for (const auto& [name, value] : metrics.members()) {
    if (!find_name(metric_names(), name)) text += fmt::format(", {} {:.4g}", name, value.number());
  }
  return text;
}

std::string describe(const EvalRequest& request, const EvalResult& score) {
  const std::string& mode = mode_names()[static_cast<std::size_t>(request.mode)];
  return fmt::format("{} {}{}{} episodes", request.episodes,
                     score.has_same_episodes() ? "identical " : "", mode,
                     request.mode == Mode::beam ? fmt::format("-{}", request.beam_width) : "");
}

/// An extra line for a beam search, whose score is not comparable with a single attempt's.
std::string describe_search(const EvalRequest& request, const std::optional<Speaker>& speaker) {
  if (request.mode != Mode::beam || request.beam_width == 1) return "";
  std::string text = "the agent explored with a beam search before it acted";
  if (speaker)
    text += fmt::format(", and the speaker {} rescored the beam", speaker->path.string());
  return text + "\n";
}

/// If the game and both players are deterministic, all games in one seat are identical.
bool repeats_two_games(const Plan& plan, const EvalRequest& request, const EvalResult& score) {
  if (!plan.opponent || !plan.opponent->trained || request.mode != Mode::greedy) return false;
  for (std::size_t game = 2; game < request.episodes; ++game) {
    if (score.returns[game] != score.returns[game - 2] ||
        score.lengths[game] != score.lengths[game - 2])
      return false;
  }
  return request.episodes > 2;
}

/// How many episodes the held-out score had, if the checkpoint is still in its finished run.
std::optional<std::size_t> held_out_episodes(const Path& checkpoint, const Config& config) {
  if (config.eval.holdout_episodes) return config.eval.holdout_episodes;
  try {
    const Value results =
        RunDirectory(std::filesystem::canonical(checkpoint).parent_path().parent_path())
            .read_results();
    const Value* episodes = results.find_path("best.episodes");
    if (episodes != nullptr) return static_cast<std::size_t>(episodes->integer());
  } catch (const Failure&) {
    return std::nullopt;
  }
  return std::nullopt;
}

class EvalCommand final : public Command {
 public:
  void declare(Arguments& arguments) override {
    arguments.checkpoint(path_);
    arguments.option("--episodes", "N", episodes_, "By default as many as the run evaluated on");
    arguments.option("--seed", "S", seed_, "Seeds the episodes; by default the run's seed");
    arguments.option("--split", "NAME", split_, "One of the run's splits, or holdout");
    arguments.option("--mode", "greedy|sample|beam", mode_, "By default the run's eval.mode");
    arguments.option("--opponent", "random|minimax-N|CHECKPOINT", opponent_,
                     "For two players: who takes the other seat; by default eval.opponent");
    arguments.option("--beam-width", "K", beam_width_,
                     "Implies --mode beam; by default eval.beam_width");
    arguments.option("--rescore", "SPEAKER", rescore_,
                     "Implies --mode beam; this speaker and the policy rank its paths together");
    arguments.option("--speaker-weight", "W", speaker_weight_,
                     fmt::format("The speaker's weight under --rescore, from 0 to 1; by default {}",
                                 default_speaker_weight));
    arguments.option("--trajectories", "FILE", submissions_["trajectories"],
                     "Write each episode's path there, in Room-to-Room's submission format");
    arguments.option("--instructions", "FILE", submissions_["instructions"],
                     "Write a speaker's instructions there, in the format of the data");
    arguments.option("--record", "FILE.safetensors", record_, "Write the episodes as a dataset");
    arguments.option("--policy", "NAME", policy_, "With several policies: whose steps to record");
    arguments.option("--video", "FILE", video_, "Draw the first episode, as a .gif or an .mp4");
    arguments.flag("--trust", trust_, "Run the Python or the library that the checkpoint names");
    arguments.assignments(assignments_);
  }

  int execute(CommandContext& context) override {
    const Path path = checkpoint_at(path_, context.log);
    const Checkpoint checkpoint = read_sound_checkpoint(path);
    const Config saved = resolve_config({saved_layer(checkpoint.config, path.string())});
    Plan plan = plan_for(checkpoint, path, overrides(saved));
    require_same_policy(saved, plan.config);
    const std::string split = choose_split(plan.config);
    const EnvOptions& env = plan.config.env_of(split);
    if (env.id.empty())
      throw UsageError("this checkpoint names no environment: add --set env.id=NAME --trust");
    if (!trust_) require_no_foreign_code(saved, env);
    if (const Layer* layer = plan.any_architecture().graph().python_layer())
      layer->settings_as<PythonModule>().require_trust();
    context.log.warn_of(plan.config.notices);

    require_backend(plan);
    attach_opponent(plan);
    const Weights weights = load_weights(plan, checkpoint);

    if (policy_ && !record_) throw UsageError("--policy is for --record");
    const std::size_t recorded = record_ ? plan.find_policy(policy_, "--policy") : 0;
    Evaluator evaluator(plan, split, heartbeat_);
    if (const auto difference =
            describe_relabelling(plan.policies.front().spaces, *evaluator.agents().front().spaces))
      context.log.warn("the policy was trained on other numbers: " + *difference);
    const EpisodeDataset* dataset = evaluator.dataset();
    EvalRequest request = make_request(evaluator, split, env, context.log);
    if (split == holdout_split && !episodes_)
      request.episodes = held_out_episodes(path, plan.config).value_or(request.episodes);
    const std::optional<Speaker> speaker = read_speaker(plan.config, split, context.log);
    std::optional<Rescorer> rescorer;
    if (speaker) {
      context.log.warn_of(speaker->notices);
      rescorer.emplace(*speaker, speaker_weight(), request.beam_width, heartbeat_);
      request.pick = std::bind_front(&Rescorer::pick, &*rescorer);
    }
    std::vector<Output> outputs;
    if (video_) {
      evaluator.start_camera(lowercase(Path(*video_).extension().string()).substr(1));
      outputs.push_back({*video_, ByteSource(evaluator.record_video(weights, request))});
    }
    EvalObserver observer{.warn = [&](const std::string& text) { context.log.warn(text); }};
    std::optional<DatasetWriter> recording;
    if (record_) {
      recording.emplace(plan.policies[recorded].spaces.for_acting(), scratch_file_for(*record_));
      observer.on_transition = [&](std::size_t policy, std::size_t trajectory,
                                   const Transition& step) {
        if (policy == recorded) recording->add(trajectory, step);
      };
    }
    const EvalResult score = evaluator.score(weights, request, observer);
    if (record_) {
      Value metadata = Value::table({{"env", env.id}});
      if (const std::string& name = plan.policies[recorded].name; !name.empty())
        metadata.set(dataset_names::policy, name);
      outputs.push_back({*record_, recording->content(metadata)});
    }
    if (request.artifact) {
      outputs.push_back(
          {*submissions_.at(dataset->submission), ByteSource(to_json(score.artifacts) + "\n")});
    }
    write_outputs(outputs);
    if (record_) {
      context.log.info(fmt::format("wrote {} steps to {}",
                                   format_count(static_cast<std::int64_t>(recording->steps())),
                                   *record_));
    }
    if (const auto warning = score.warning()) context.log.warn(*warning);
    if (repeats_two_games(plan, request, score))
      context.log.warn(
          "both sides are greedy, so they may be playing the same two games over and over; try "
          "--mode sample");

    const bool is_scored = dataset == nullptr || dataset->is_labelled;
    DataProvenance trained_on = weights.trained_on;
    if (speaker) trained_on.merge(speaker->weights.trained_on);
    const bool has_leakage = dataset != nullptr && trained_on.overlaps(dataset->held_out);
    Value document = Value::table({{"step", checkpoint.step}, {"split", split}});
    label_mode(document, request.mode, request.beam_width);
    if (speaker) document.set("rescored_by", speaker->identity()).set("weight", speaker_weight());
    if (plan.opponent) document.set("opponent", plan.opponent->identity);
    document.set(leakage_key, has_leakage);
    document.set("episodes", request.episodes);
    document.set(same_episodes_key, score.has_same_episodes());
    document.set("metrics", is_scored ? score.metrics() : Value::table());
    document.set("returns", is_scored ? encode(score.returns) : Value::Array());
    document.set("interval", is_scored && !score.has_same_episodes()
                                 ? score.interval_of(plan.config.eval.metric)
                                 : Value());
    const std::string result =
        is_scored ? describe(document.at("metrics"))
                  : fmt::format("no score, since the split has no {}", dataset->labels);
    context.print(
        document,
        fmt::format("{} ({} of {}{}, split {}{}, step {})\n{}", result, describe(request, score),
                    env.id,
                    plan.opponent ? " against " + describe_opponent(plan.opponent->identity) : "",
                    split, has_leakage ? fmt::format(" {}", leakage_note) : "",
                    format_count(checkpoint.step), describe_search(request, speaker)));
    return 0;
  }

 private:
  /// An environment that --set names is new to the checkpoint, so it starts as in a new run.
  Plan plan_for(const Checkpoint& checkpoint, const Path& path, const Value& overrides) const {
    Plan plan = plan_of(checkpoint, path, overrides, trust_);
    if (overrides.find_path("env.id") != nullptr || overrides.find_path("env.kind") != nullptr)
      plan.config = add_start_settings(std::move(plan.config));
    return plan;
  }

  /// The --set layer. It also declares --split if the environment has splits that the config does
  /// not list.
  Value overrides(const Config& saved) const {
    Value layer = parse_assignments(assignments_);
    if (opponent_) {
      assign(layer, parse_toml({.name = "--opponent " + *opponent_,
                                .text = "eval.opponent = " + to_inline_toml(*opponent_),
                                .directory = std::filesystem::current_path(),
                                .is_file = false}));
    }
    if (layer.find_path("eval.opponent") != nullptr && saved.eval.opponent_checksum)
      assign(layer, parse_assignments({"unset=['eval.opponent_checksum']"}));
    if (const Value* env = layer.find("env")) refuse_training_keys(*env, "env");
    if (saved.env->metadata().splits.empty()) return layer;
    if (layer.find_path("env.options.split") != nullptr)
      throw UsageError("'env.options.split' is the training split: use --split");
    if (split_ && !find_name(saved.split_names(), *split_) && *split_ != holdout_split)
      assign(layer,
             parse_assignments({fmt::format("eval.splits.{}={{}}", to_inline_toml(*split_))}));
    return layer;
  }

  std::string choose_split(const Config& config) const {
    Names splits = config.split_names();
    splits.emplace_back(holdout_split);
    return split_ ? splits[decode_choice({*split_, "--split"}, splits)] : config.eval.split;
  }

  EvalRequest make_request(const Evaluator& evaluator, const std::string& split,
                           const EnvOptions& env, Log& log) const {
    const bool is_finite = evaluator.dataset() != nullptr;
    if (is_finite && split == holdout_split)
      throw UsageError(
          fmt::format("{} has no holdout: its splits are finite, and scored whole", env.id));
    const bool writes_submission = check_submission(evaluator.dataset(), env);
    if (video_) check_video_path();
    if (record_) check_output_path("--record", *record_, {".safetensors"});

    EvalRequest request = evaluator.default_request(split);
    if (writes_submission) request.artifact = EpisodeArtifact::submission;
    if (record_) request.stream = "record";
    if (request.episodes == 0) request.episodes = EvalOptions().episodes;
    if (episodes_ && is_finite) log.warn("--episodes is ignored: a finite split is scored whole");
    if (episodes_ && !is_finite)
      decode({*episodes_, "--episodes", {.low = {{1, true}}}}, request.episodes);
    if (seed_) {
      std::int64_t seed = 0;
      decode({*seed_, "--seed", {.low = {{0, true}}}}, seed);
      request.seed = Seed(static_cast<std::uint64_t>(seed));
    }
    if (beam_width_) {
      decode({*beam_width_, "--beam-width", {{{1, true}}, {{widest_beam, true}}}},
             request.beam_width);
    }
    if (beam_width_ || rescore_) request.mode = Mode::beam;
    if (mode_) request.mode = static_cast<Mode>(decode_choice({*mode_, "--mode"}, mode_names()));
    if ((beam_width_ || rescore_) && request.mode != Mode::beam) {
      throw UsageError(fmt::format("{} is for --mode beam, not {}",
                                   rescore_ ? "--rescore" : "--beam-width", *mode_));
    }
    return request;
  }

  /// Returns whether a submission is requested. Throws if `dataset` does not offer that kind.
  bool check_submission(const EpisodeDataset* dataset, const EnvOptions& env) const {
    for (const auto& [name, path] : submissions_) {
      if (!path) continue;
      if (dataset == nullptr || dataset->submission != name) {
        throw UsageError(fmt::format("--{} is for {}, and {} has none", name,
                                     name == "trajectories" ? "Navigation-v0" : "Speaker-v0",
                                     env.id));
      }
      check_output_path("--" + name, *path, {".json", ".txt"});
    }
    return dataset != nullptr && submissions_.at(dataset->submission);
  }

  std::optional<Speaker> read_speaker(const Config& config, const std::string& split,
                                      Log& log) const {
    if (speaker_weight_ && !rescore_) throw UsageError("--speaker-weight is for --rescore");
    if (!rescore_) return std::nullopt;
    try {
      return load_speaker(checkpoint_at(*rescore_, log), config, config.env_of(split));
    } catch (const UsageError& error) {
      throw UsageError(fmt::format("cannot use --rescore: {}", error.what()));
    }
  }

  double speaker_weight() const {
    double weight = default_speaker_weight;
    if (speaker_weight_)
      decode({*speaker_weight_, "--speaker-weight", {{{0, true}}, {{1, true}}}}, weight);
    return weight;
  }

  void check_video_path() const {
    const Names extensions{".gif", ".mp4"};
    check_output_path("--video", *video_, extensions);
    if (!find_name(extensions, Path(*video_).extension().string()))
      throw UsageError(fmt::format("--video {}: name a .gif or an .mp4", *video_));
  }

  std::string path_;
  std::optional<std::string> episodes_, seed_, split_, mode_, beam_width_, video_, record_;
  std::optional<std::string> rescore_, speaker_weight_, opponent_, policy_;
  /// The file to write, by EpisodeDataset::submission.
  std::map<std::string, std::optional<std::string>> submissions_;
  bool trust_ = false;
  Names assignments_;
  Heartbeat heartbeat_;
};

}  // namespace

std::unique_ptr<Command> make_eval_command() { return std::make_unique<EvalCommand>(); }

}  // namespace rltrain
