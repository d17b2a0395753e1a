#include "train/run/launch.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/os/machine.hpp"
#include "base/text/quantities.hpp"
#include "config/difference.hpp"
#include "config/key_error.hpp"
#include "config/toml_reader.hpp"
#include "config/toml_writer.hpp"
#include "env/gymnasium/interpreters.hpp"
#include "store/format.hpp"
#include "store/migration/upgrade.hpp"
#include "store/sweep_directory.hpp"
#include "train/back_translation/attach_speaker.hpp"
#include "train/loop/deadline.hpp"
#include "train/loop/worker.hpp"
#include "train/run/attach_opponent.hpp"
#include "train/run/initial_weights.hpp"
#include "train/run/repair.hpp"
#include "train/run/resume.hpp"
#include "train/run/same_ranks.hpp"
#include "train/run/start_settings.hpp"
#include "train/setup/dataset.hpp"
#include "train/setup/memory_estimate.hpp"
#include "train/setup/refusals.hpp"
#include "train/tracking/trackers.hpp"

namespace rltrain {
namespace {

/// Either the state to start training from, or the results of a run that is already complete.
struct PreparedRun {
  std::optional<RunInit> init;
  Value results{};
  bool needs_trust = false;
};

Plan checked_plan(Config config, const RunContext& context, bool is_new = false) {
  try {
    require_supported({.config = config, .ranks = context.communicator.size()});
  } catch (const KeyError& error) {
    throw locate(error, config.resolved);
  }
  Plan plan = is_new ? plan_new_run(std::move(config)) : make_plan(std::move(config));
  if (!is_new) {
    attach_speaker(plan);
    attach_data(plan);
    if (context.communicator.is_root()) attach_opponent(plan);
  }
  require_backend(plan);
  require_memory(plan, usable_memory_bytes());
  if (context.communicator.is_root())
    context.log.warn_of(plan.config.warnings(context.communicator.size()));
  return plan;
}

/// Locks an existing run for this process. Returns its results, or null if they were lost.
Value claim_run(RunDirectory& directory, Log& log) {
  directory.claim();
  Value results = read_results_to_resume(directory, log);
  repair_config(directory, log);
  return results;
}

PreparedRun prepare_complete(const RunDirectory& directory, Value results, const Config& config,
                             Log& log) {
  repair_checkpoints(directory, results, log);
  Trackers(config, directory, log).finish(Trackers::usual_wait);
  return {{}, std::move(results), config.needs_trust()};
}

bool has_stopped(const Value& results, std::initializer_list<Value> reasons) {
  const Value* reason = results.find("stop_reason");
  return reason != nullptr && std::ranges::count(reasons, *reason) > 0;
}

/// Whether `last` is from this step or a later one.
bool has_reached(const RunDirectory& directory, std::int64_t step) try {
  return read_checkpoint(directory.last()).step >= step;
} catch (const Failure&) {
  return false;  // `find_resume_point` reports it.
}

PreparedRun prepare_existing(Plan plan, RunDirectory directory, const RunContext& context) {
  std::optional<Checkpoint> checkpoint = find_resume_point(directory, context.log);
  if (checkpoint) {
    const Config before =
        resolve_config({saved_layer(checkpoint->config, directory.last().string())});
    require_resumable(before.resolved, plan.config);
    require_same_past(before, plan.config, checkpoint->step);
    require_same_spaces(checkpoint->spaces, plan);
    warn_of_lost_logs(directory, *checkpoint, plan.config, context.log);
    keep_later_best(directory, checkpoint->step, criterion_of(before.eval), context.log);
    announce_resume(*checkpoint, before, plan.config, context.communicator.size(), context.log);
  } else {
    context.log.info("no checkpoint had been written: starting again");
    checkpoint = save_weights(plan, initial_weights(plan, context.log), 0);
  }
  return {RunInit{std::move(plan), std::move(*checkpoint), std::move(directory)}};
}

void require_empty(const RunDirectory& directory) {
  if (!directory.holds_anything()) return;
  throw UsageError(fmt::format(
      "{} is not empty: {}", directory.path().string(),
      directory.holds_run() ? "add --resume to continue the run there, or choose another --out"
                            : "choose another --out"));
}

PreparedRun prepare_new(Plan plan, const Destination& destination, const RunContext& context) {
  if (destination.directory) require_empty(RunDirectory(*destination.directory));
  Checkpoint checkpoint = save_weights(plan, initial_weights(plan, context.log), 0);
  RunDirectory directory = destination.directory ? RunDirectory(*destination.directory)
                                                 : RunDirectory::make_new("runs", destination.stem);
  directory.claim();
  require_empty(directory);  // Another process may have used it since the first check.
  return {RunInit{std::move(plan), std::move(checkpoint), std::move(directory)}};
}

Config saved_config(const RunDirectory& directory) {
  return resolve_config({upgrade_config(read_toml_file(directory.config()))});
}

PreparedRun prepare_launch(Config config, const Destination& destination,
                           const RunContext& context) {
  if (!destination.resume || !destination.directory ||
      !RunDirectory(*destination.directory).holds_run()) {
    return prepare_new(checked_plan(std::move(config), context, !destination.is_config_saved),
                       destination, context);
  }
  RunDirectory directory(*destination.directory);
  const Value results = claim_run(directory, context.log);
  const Config saved = saved_config(directory);
  config = keep_start_settings(std::move(config), saved);
  const Names changed = describe_changes(saved.resolved, config.resolved);
  if (!changed.empty()) {
    throw UsageError(
        fmt::format("the config differs from {} in {}\n  to change a run as it continues, use "
                    "`rltrain resume` with --set",
                    directory.config().string(), join(changed)));
  }
  // Uses the saved config, since in `config` a --set path would be relative to this directory.
  Plan plan = checked_plan(saved, context);
  if (has_stopped(results, {"steps", "target", "request", "stop_at"}))
    return prepare_complete(directory, results, plan.config, context.log);
  return prepare_existing(std::move(plan), std::move(directory), context);
}

PreparedRun prepare_resume(const Path& path, const Value& overrides, const RunContext& context) {
  RunDirectory directory(path);
  if (SweepDirectory(path).holds_sweep()) {
    throw UsageError(
        fmt::format("{} holds a sweep: the same `rltrain sweep` call continues it", path.string()));
  }
  if (!directory.holds_run())
    throw UsageError(fmt::format("{} is not a run directory", path.string()));
  const Value results = claim_run(directory, context.log);
  Value written = upgrade_config(read_toml_file(directory.config()));
  const Config saved = resolve_config({written});
  // Resuming a run that stopped at `run.stop_at` means going past it, so that key is dropped.
  if (saved.run.stop_at && (results.is_null() ? has_reached(directory, *saved.run.stop_at)
                                              : has_stopped(results, {"stop_at"})))
    written.find("run")->erase("stop_at");
  Config config = resolve_config({written, overrides});
  require_resumable(saved.resolved, config);
  if (has_stopped(results, {"steps", "target"}) && results.at("config") == config.resolved) {
    return prepare_complete(directory, results, config, context.log);
  }
  return prepare_existing(checked_plan(std::move(config), context), std::move(directory), context);
}

/// The root sends its config and checkpoint to the other ranks, so they read no file of the run.
void broadcast_init(PreparedRun& prepared, const RunContext& context) {
  if (context.communicator.size() == 1) return;
  std::string bytes;
  if (prepared.init) {
    Checkpoint shared = prepared.init->checkpoint;
    shared.config = to_toml(prepared.init->plan.config.resolved);
    // Each rank reads its workers' states later, and only its own.
    std::erase_if(shared.tensors,
                  [](const auto& tensor) { return is_state_of(tensor.first, {0, SIZE_MAX}); });
    bytes = encode_checkpoint(shared);
  }
  Heartbeat heartbeat;
  context.communicator.broadcast(bytes, heartbeat);
  if (context.communicator.is_root() || bytes.empty()) return;
  Checkpoint checkpoint = decode_checkpoint(bytes, "from rank 0");
  Plan plan = checked_plan(resolve_config({saved_layer(checkpoint.config, "the config of rank 0")}),
                           context);
  require_same_spaces(checkpoint.spaces, plan);
  prepared.init.emplace(RunInit{std::move(plan), std::move(checkpoint), std::nullopt});
}

InterpreterPool::Sequel sequel_on(const Communicator& communicator) {
  using enum InterpreterPool::Sequel;
  return communicator.is_root() ? training_and_evaluation : training;
}

RunResult execute(PreparedRun prepared, const RunContext& context) {
  if (!prepared.init) {
    if (context.communicator.is_root()) context.log.info("the run is already complete");
    return {.results = std::move(prepared.results), .needs_trust = prepared.needs_trust};
  }
  const Plan& plan = prepared.init->plan;
  if (context.communicator.is_root()) {
    const std::size_t workers = plan.config.sync->workers * context.communicator.size();
    context.log.info(fmt::format(
        "{} on {}: {} {}{} ({}), {} parameters, {} back end, in {}", plan.config.algorithm->kind,
        plan.config.env->id, workers, plan.config.sync->has_actors() ? "actor" : "worker",
        workers == 1 ? "" : "s", plan.config.sync->kind,
        format_count(static_cast<std::int64_t>(plan.parameter_count())),
        plan.any_architecture().backend_name(), prepared.init->directory->path().string()));
  }
  return train(std::move(*prepared.init), context);
}

}  // namespace

RunResult launch_run(Config config, const Destination& destination, const RunContext& context) {
  std::optional<Deadline> deadline(std::in_place, startup_timeout(config), "to start");
  require_same_build(context);
  require_same_config(config, context.communicator);
  const InterpreterPool interpreters(sequel_on(context.communicator));
  PreparedRun prepared = context.communicator.is_root()
                             ? prepare_launch(std::move(config), destination, context)
                             : PreparedRun();
  broadcast_init(prepared, context);
  deadline.reset();
  return execute(std::move(prepared), context);
}

RunResult resume_run(const Path& directory, const Value& overrides, const RunContext& context) {
  std::optional<Deadline> deadline(std::in_place, SyncOptions::default_timeout, "to start");
  require_same_build(context);
  const InterpreterPool interpreters(sequel_on(context.communicator));
  PreparedRun prepared = context.communicator.is_root()
                             ? prepare_resume(directory, overrides, context)
                             : PreparedRun();
  broadcast_init(prepared, context);
  deadline.reset();
  return execute(std::move(prepared), context);
}

}  // namespace rltrain
