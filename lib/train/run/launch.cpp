#include "train/run/launch.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/os/machine.hpp"
#include "base/text/quantities.hpp"
#include "config/difference.hpp"
#include "config/key_error.hpp"
#include "config/toml_reader.hpp"
#include "config/toml_writer.hpp"
#include "store/format.hpp"
#include "store/sweep_directory.hpp"
#include "train/loop/deadline.hpp"
#include "train/run/initial_weights.hpp"
#include "train/run/resume.hpp"
#include "train/setup/memory_estimate.hpp"

namespace rltrain {
namespace {

/// What the root has made ready: a start, or else the results of a run with nothing left to do.
struct Opening {
  std::optional<RunInit> init;
  Value results{};
  bool needs_trust = false;
};

Plan checked_plan(Config config, const RunContext& context) {
  if (context.communicator.size() > 1 && !config.sync->spans_ranks()) {
    throw locate(
        KeyError("sync.kind",
                 fmt::format("{} ranks were started, but sync.kind \"{}\" works within one process",
                             context.communicator.size(), config.sync->kind),
                 "set it to \"allreduce\", or start without the launcher"),
        config.resolved);
  }
  Plan plan = make_plan(std::move(config));
  require_backend(plan);
  require_memory(plan, usable_memory_bytes());
  if (context.communicator.is_root())
    context.log.warn_of(plan.config.warnings(context.communicator.size()));
  return plan;
}

void require_same_config(const Config& config, Communicator& communicator) {
  Heartbeat heartbeat;
  const std::string own = to_toml(config.resolved);
  const std::vector<std::string> all = communicator.gather(own, heartbeat);
  for (std::size_t rank = 1; rank < all.size(); ++rank) {
    if (all[rank] == own) continue;
    throw UsageError(fmt::format("rank {} has a different config from rank 0: they differ in {}",
                                 rank,
                                 join(changed_keys(config.resolved, saved_layer(all[rank], "")))));
  }
}

/// Takes a run for this process. Returns its results, or null if they are missing or damaged: the
/// checkpoint has all that is needed to write them again.
Value claim_run(RunDirectory& directory) {
  directory.claim();
  try {
    Value results = directory.read_results();
    results.set("directory", directory.path().string());
    return results;
  } catch (const NewerFormat&) {
    throw;
  } catch (const Failure&) {
    return {};
  }
}

bool has_stopped(const Value& results, std::initializer_list<Value> reasons) {
  const Value* reason = results.find("stop_reason");
  return reason != nullptr && std::ranges::count(reasons, *reason) > 0;
}

Opening open_existing(Plan plan, RunDirectory directory, const RunContext& context) {
  std::optional<Checkpoint> checkpoint = find_resume_point(directory, context.log);
  if (checkpoint) {
    const Config before =
        resolve_config({saved_layer(checkpoint->config, directory.last().string())});
    require_resumable(before.resolved, plan.config);
    keep_later_best(directory, checkpoint->step, context.log);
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

Opening open_new(Plan plan, const Destination& destination, const RunContext& context) {
  if (destination.directory) require_empty(RunDirectory(*destination.directory));
  Checkpoint checkpoint = save_weights(plan, initial_weights(plan, context.log), 0);
  RunDirectory directory = destination.directory ? RunDirectory(*destination.directory)
                                                 : RunDirectory::make_new("runs", destination.stem);
  directory.claim();
  require_empty(directory);  // Another launch may have come between.
  return {RunInit{std::move(plan), std::move(checkpoint), std::move(directory)}};
}

Config saved_config(const RunDirectory& directory) {
  return resolve_config({read_toml_file(directory.config())});
}

Opening open_for_run(Plan plan, const Destination& destination, const RunContext& context) {
  if (!destination.resume || !destination.directory ||
      !RunDirectory(*destination.directory).holds_run()) {
    return open_new(std::move(plan), destination, context);
  }
  RunDirectory directory(*destination.directory);
  const Value results = claim_run(directory);
  const Names changed = changed_keys(saved_config(directory).resolved, plan.config.resolved);
  if (!changed.empty()) {
    throw UsageError(
        fmt::format("the config differs from {} in {}\n  to change a run as it continues, use "
                    "`rltrain resume` with --set",
                    directory.config().string(), join(changed)));
  }
  if (has_stopped(results, {"steps", "target", "stop_at"}))
    return {{}, results, plan.config.names_foreign_code()};
  return open_existing(std::move(plan), std::move(directory), context);
}

Opening open_for_resume(const Path& path, const Value& overrides, const RunContext& context) {
  RunDirectory directory(path);
  if (SweepDirectory(path).holds_sweep()) {
    throw UsageError(
        fmt::format("{} holds a sweep: the same `rltrain sweep` call continues it", path.string()));
  }
  if (!directory.holds_run())
    throw UsageError(fmt::format("{} is not a run directory", path.string()));
  const Value results = claim_run(directory);
  Value written = read_toml_file(directory.config());
  const Config saved = resolve_config({written});
  // To resume is to go on past the pause that was reached.
  if (has_stopped(results, {"stop_at"}) && saved.run.stop_at) written.find("run")->erase("stop_at");
  Config config = resolve_config({written, overrides});
  require_resumable(saved.resolved, config);
  if (has_stopped(results, {"steps", "target"}) && results.at("config") == config.resolved) {
    return {{}, results, config.names_foreign_code()};
  }
  return open_existing(checked_plan(std::move(config), context), std::move(directory), context);
}

/// The root hands the others their start, so they need no file of the run.
void share(Opening& opening, const RunContext& context) {
  if (context.communicator.size() == 1) return;
  std::string bytes;
  if (opening.init) {
    opening.init->checkpoint.config = to_toml(opening.init->plan.config.resolved);
    bytes = encode_checkpoint(opening.init->checkpoint);
  }
  Heartbeat heartbeat;
  context.communicator.broadcast(bytes, heartbeat);
  if (context.communicator.is_root() || bytes.empty()) return;
  Checkpoint checkpoint = decode_checkpoint(bytes, "from rank 0");
  Plan plan = checked_plan(resolve_config({saved_layer(checkpoint.config, "the config of rank 0")}),
                           context);
  opening.init.emplace(RunInit{std::move(plan), std::move(checkpoint), std::nullopt});
}

RunResult carry_out(Opening opening, const RunContext& context) {
  if (!opening.init) {
    if (context.communicator.is_root()) context.log.info("the run is already complete");
    return {.results = std::move(opening.results), .needs_trust = opening.needs_trust};
  }
  const Plan& plan = opening.init->plan;
  if (context.communicator.is_root()) {
    const std::size_t workers = plan.config.sync->workers * context.communicator.size();
    context.log.info(
        fmt::format("{} on {}: {} worker{} ({}), {} parameters, {} back end, in {}",
                    plan.config.algorithm->kind, plan.config.env->id, workers,
                    workers == 1 ? "" : "s", plan.config.sync->kind,
                    format_count(static_cast<std::int64_t>(plan.architecture.layout().count())),
                    plan.architecture.backend_name(), opening.init->directory->path().string()));
  }
  return train(std::move(*opening.init), context);
}

}  // namespace

RunResult launch_run(Config config, const Destination& destination, const RunContext& context) {
  std::optional<Deadline> deadline(std::in_place, startup_timeout(config), "to start");
  require_same_config(config, context.communicator);
  Opening opening =
      context.communicator.is_root()
          ? open_for_run(checked_plan(std::move(config), context), destination, context)
          : Opening();
  share(opening, context);
  deadline.reset();
  return carry_out(std::move(opening), context);
}

RunResult resume_run(const Path& directory, const Value& overrides, const RunContext& context) {
  std::optional<Deadline> deadline(std::in_place, SyncOptions::default_timeout, "to start");
  Opening opening =
      context.communicator.is_root() ? open_for_resume(directory, overrides, context) : Opening();
  share(opening, context);
  deadline.reset();
  return carry_out(std::move(opening), context);
}

}  // namespace rltrain
