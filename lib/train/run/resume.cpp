#include "train/run/resume.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/os/replace_file.hpp"
#include "base/text/json.hpp"
#include "base/text/quantities.hpp"
#include "config/difference.hpp"
#include "config/key_error.hpp"
#include "store/format.hpp"
#include "store/safetensors.hpp"
#include "train/eval/criterion.hpp"

namespace rltrain {
namespace {

namespace fs = std::filesystem;

/// The keys, and tables of keys, that a resumed run may change.
const Names& adjustable_keys() {
  static const Names keys{"run.steps",
                          "run.seconds",
                          "run.stop_at",
                          "run.threads",
                          "env.delay",
                          "env.python",
                          "env.path",
                          "env.processes",
                          "env.library",
                          "network.backend",
                          "network.device",
                          "network.precision",
                          "network.chunk",
                          "optimizer.lr",
                          "sync",
                          "data.path",
                          "back_translation.speaker",
                          "eval.every",
                          "eval.holdout_episodes",
                          "eval.target",
                          "eval.video",
                          "eval.share_env",
                          "checkpoint",
                          "log",
                          "env.python_directory",
                          "env.working_directory"};
  return keys;
}

bool may_hold_user_keys(std::string_view key) {
  return key.starts_with("env.") || key.starts_with("eval.");
}

bool is_adjustable(std::string key, const Value& before, const Value& after) {
  // A trained opponent's path may change, since its checksum identifies it.
  if (key == "eval.opponent") return before.find_path("eval.opponent_checksum") != nullptr;
  if (key == "eval.count") return after.find_path("eval.share_env") != nullptr;
  // A group's key is as adjustable as the optimizer's own, provided that the group stays.
  if (const Names parts = split(key, '.');
      parts.size() > 3 && key.starts_with("optimizer.groups.")) {
    const std::string group = "optimizer.groups." + parts[2];
    if (before.find_path(group) != nullptr && after.find_path(group) != nullptr)
      key = "optimizer." + parts[3];
  }
  return std::ranges::any_of(adjustable_keys(), [&](const std::string& allowed) {
    return key == allowed || key.starts_with(allowed + ".");
  });
}

/// A schedule may gain jumps in a resumed run, so they are left out of the comparison.
Value without_jumps(Value config) {
  for (const Value::Member& member : flatten(config)) {
    if (!member.key.ends_with(".then") || may_hold_user_keys(member.key)) continue;
    Value* schedule = config.find_path(member.key.substr(0, member.key.rfind('.')));
    if (schedule == nullptr || schedule->find("from") == nullptr) continue;
    schedule->erase("then");
    if (schedule->members().size() == 1) *schedule = Value(schedule->at("from"));
  }
  return config;
}

/// Whether the run got far enough that its `last` checkpoint must once have existed.
bool has_made_progress(const RunDirectory& directory) {
  if (directory.saved_steps().size() > 1) return true;
  if (!fs::exists(directory.results())) return false;
  const Value status = directory.read_results().at("status");
  return status == "completed" || status == "interrupted";
}

/// Throws Failure unless a run can go on from this file. A resume overwrites the best checkpoint
/// with the copy in it, so that copy must be sound too.
Checkpoint read_run_state(const Path& path) {
  Checkpoint checkpoint = read_sound_checkpoint(path);
  if (checkpoint.history.is_null())
    throw Failure(path.string() + " holds only a policy, not a run's state");
  try {
    if (const std::string best = embedded_best(checkpoint); !best.empty())
      require_finite(decode_checkpoint(best, "inside it"));
  } catch (const Failure& failure) {
    rethrow_for("checkpoint " + path.string(), failure);
  }
  return checkpoint;
}

/// The metadata in which a kept checkpoint has its score on the selection split.
constexpr const char* score_key = "score";

std::optional<double> score_in(const Path& checkpoint) try {
  return parse_json(decode_safetensors(open_bytes(checkpoint)).metadata.at(score_key).string())
      .number();
} catch (const Failure&) {
  return std::nullopt;
}

/// None unless results.json has the run's best checkpoint at this step.
std::optional<double> recorded_score(const RunDirectory& directory, std::int64_t step) try {
  const Value best = directory.read_results().at("best");
  return best.at("step") == step ? std::optional(best.at("value").number()) : std::nullopt;
} catch (const Failure&) {
  return std::nullopt;
}

void announce_schedules(std::int64_t step, const Config& before, const Config& after, Log& log) {
  for (const Value::Member& member : flatten(after.resolved)) {
    if (may_hold_user_keys(member.key) || !member.key.ends_with(".from")) continue;
    const std::string key = member.key.substr(0, member.key.rfind('.'));
    const auto value_in = [&](const Config& config) {
      Schedule schedule;
      decode({*config.resolved.find_path(key), key}, schedule);
      return schedule.at({step, config.run.steps});
    };
    if (before.resolved.find_path(key) == nullptr || value_in(before) == value_in(after)) continue;
    const std::string text = fmt::format("the schedule {} moves from {:.6g} to {:.6g} at this step",
                                         key, value_in(before), value_in(after));
    // A change of run.steps stretches schedules as a side effect, so that gets a warning.
    before.run.steps != after.run.steps ? log.warn(text) : log.info(text);
  }
}

}  // namespace

void require_resumable(const Value& before, const Config& after) {
  const bool has_actors =
      after.sync->has_actors() || *before.find_path("sync.kind") == "actor_learner";
  for (const std::string& key :
       changed_keys(without_jumps(before), without_jumps(after.resolved))) {
    const bool shapes_queue = has_actors && key.starts_with("sync.") && key != "sync.timeout";
    if (!shapes_queue && is_adjustable(key, before, after.resolved)) continue;
    const std::string limit =
        shapes_queue
            ? "with actor_learner, only sync.timeout can in [sync]"
            : "only these can: a schedule's `then`, a group's lr, a moved eval.opponent, " +
                  join(adjustable_keys());
    throw locate(
        KeyError(key,
                 fmt::format("'{}' cannot change in a resumed run: it was {}, and would be {}", key,
                             format_setting(before, key), format_setting(after.resolved, key)),
                 limit + ". For the rest, start a new run with run.init_from"),
        after.resolved);
  }
}

void require_same_past(const Config& before, const Config& after, std::int64_t step) {
  // A run pauses when the round that reaches stop_at ends, so no round has read a value after that.
  const std::int64_t horizon = std::min(step, before.run.stop_at.value_or(step));
  for (const std::string& changed : changed_keys(before.resolved, after.resolved)) {
    if (!changed.ends_with(".then") || is_adjustable(changed, before.resolved, after.resolved))
      continue;
    const std::string key = changed.substr(0, changed.rfind('.'));
    const auto refuse = [&](const std::string& complaint) {
      throw locate(KeyError(changed, fmt::format("in a resumed run, '{}' {}", key, complaint)),
                   after.resolved);
    };
    Schedule old_schedule, new_schedule;
    decode({*before.resolved.find_path(key), key}, old_schedule);
    decode({*after.resolved.find_path(key), key}, new_schedule);
    if (is_off_at_zero(key) && old_schedule.is_zero() != new_schedule.is_zero())
      refuse("cannot turn its loss on or off: start a new run with run.init_from");
    for (Schedule* schedule : {&old_schedule, &new_schedule})
      std::erase_if(schedule->then, [&](Schedule::Jump jump) { return jump.step >= horizon; });
    if (encode(old_schedule) != encode(new_schedule))
      refuse(fmt::format("can change only from step {} on", format_count(horizon)));
  }
}

void require_same_spaces(const RunSpaces& saved, const Plan& plan) {
  const auto refuse = [&](const std::string& difference) {
    throw locate(
        KeyError("env", "'env' has other spaces than this run was trained on: " + difference,
                 "restore the environment, or start a new run with run.init_from"),
        plan.config.resolved);
  };
  if (!std::ranges::equal(saved, plan.policies, {}, &PolicySpaces::agents, &PolicyPlan::agents))
    refuse("its agents are not the same");
  for (std::size_t i = 0; i < saved.size(); ++i) {
    const Spaces &before = saved[i].spaces, &after = plan.policies[i].spaces;
    if (const auto difference = describe_difference(before, after)) refuse(*difference);
    if (before.has_teacher != after.has_teacher) refuse("only one has a teacher");
  }
}

void warn_of_lost_logs(const RunDirectory& directory, const Checkpoint& checkpoint,
                       const Config& config, Log& log) {
  const auto check_size = [&](const Path& path, const char* key) {
    std::error_code absent;
    const std::uintmax_t size = fs::file_size(path, absent);
    if (std::cmp_less(absent ? 0 : size, checkpoint.history.at(key).integer()))
      log.warn(fmt::format("{} is missing or cut short, so it will have a gap before step {}",
                           path.string(), format_count(checkpoint.step)));
  };
  check_size(directory.metrics(), "metrics_bytes");
  if (config.log.tensorboard) check_size(directory.events(), "events_bytes");
}

std::optional<Checkpoint> find_resume_point(const RunDirectory& directory, Log& log) {
  Names errors;
  for (const Path& path : {directory.last(), directory.previous()}) {
    if (!fs::exists(path)) continue;
    try {
      Checkpoint checkpoint = read_run_state(path);
      if (path == directory.last()) return checkpoint;
      log.warn(
          fmt::format("{}; resuming from {} instead",
                      errors.empty() ? directory.last().string() + " is missing" : errors.front(),
                      path.string()));
      // Moves a damaged file aside, or the next commit would rotate it into `previous`.
      if (!errors.empty()) fs::rename(directory.last(), Path(directory.last()).concat(".damaged"));
      return checkpoint;
    } catch (const NewerFormat&) {
      throw;
    } catch (const Failure& failure) {
      errors.emplace_back(failure.what());
    }
  }
  if (errors.empty() && !has_made_progress(directory)) return std::nullopt;
  if (errors.empty()) errors.push_back(directory.last().string() + " is missing");
  throw Failure(fmt::format(
      "{}\n  the run cannot be resumed; a new one can start from its weights with run.init_from",
      join(errors, "\n  ")));
}

void keep_later_best(const RunDirectory& directory, std::int64_t step, const Criterion& criterion,
                     Log& log) {
  std::string bytes;
  std::int64_t best_step = 0;
  try {
    bytes = read_file(directory.best());
    best_step = decode_checkpoint(bytes, "best").step;
  } catch (const Failure&) {
    return;  // There is no readable best checkpoint to keep.
  }
  if (best_step <= step) return;

  const std::optional<double> score = recorded_score(directory, best_step);
  Path copy = directory.path() / "best-before-resume.safetensors";
  if (fs::exists(copy)) {
    const std::optional<double> rival = score_in(copy);
    if (!score || !rival) {
      copy.replace_filename(fmt::format("best-before-resume-{}.safetensors", best_step));
    } else if (criterion.signed_value(*rival) >= criterion.signed_value(*score)) {
      return;
    }
  }
  TensorFile file = decode_safetensors(ByteSource::borrow(bytes));
  if (score) file.metadata.set(score_key, to_json(*score));
  replace_file(copy, encode_safetensors(file.metadata, file.tensors));
  log.warn(fmt::format(
      "the best checkpoint is from after the step that the run resumes from; it is kept as {}",
      copy.string()));
}

void announce_resume(const Checkpoint& saved, const Config& before, const Config& after,
                     std::size_t ranks, Log& log) {
  log.info(fmt::format("resuming from step {}", format_count(saved.step)));
  const Names changed = changed_keys(before.resolved, after.resolved);
  for (const std::string& key : changed) {
    log.info(fmt::format("{}: {} -> {}", key, format_setting(before.resolved, key),
                         format_setting(after.resolved, key)));
  }
  announce_schedules(saved.step, before, after, log);
  if (saved.step >= std::min(after.run.steps, after.run.stop_at.value_or(after.run.steps))) {
    log.warn("the run is already past run.steps or run.stop_at, so it will not train");
  }
  const Criterion criterion = criterion_of(after.eval);
  const std::vector<Evaluation> ranked =
      criterion.rank(evaluations_from_value(saved.history.at("evaluations")));
  if (after.eval.target && !ranked.empty() &&
      criterion.reaches(ranked.front(), *after.eval.target)) {
    log.warn(
        "the run has reached eval.target, so it will not train; add --set "
        "'unset=[\"eval.target\"]' to go on");
  }

  const auto old_workers = static_cast<std::size_t>(saved.history.at("workers").integer());
  const std::size_t new_workers = after.sync->learners() * ranks;
  if (old_workers != new_workers) {
    log.warn(
        fmt::format("the number of workers goes from {} to {}, so this is no longer exactly the "
                    "unbroken run: {}",
                    old_workers, new_workers,
                    new_workers > old_workers
                        ? "the new workers start fresh episodes, and each update sees more "
                          "samples or staler ones"
                        : "the episodes of the dropped workers are abandoned, and their "
                          "counts leave results.json"));
  } else if (!after.sync->repeats(ranks)) {
    log.info("this sync strategy depends on timing, so no two runs of it are the same");
  }
}

}  // namespace rltrain
