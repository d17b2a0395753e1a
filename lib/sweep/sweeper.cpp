#include "sweep/sweeper.hpp"

#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>

#include "base/error.hpp"
#include "config/difference.hpp"
#include "store/format.hpp"
#include "sweep/job_pool.hpp"
#include "sweep/summary.hpp"
#include "train/setup/config.hpp"

namespace rltrain {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

File lock(const SweepDirectory& directory) {
  File file(directory.lock(), O_RDWR | O_CREAT);
  file.lock();
  return file;
}

/// sweep.json is the first thing that a sweep writes, after its lock.
void require_empty_or_sweep(const SweepDirectory& directory) {
  const Path& path = directory.path();
  if (!fs::exists(path)) return;
  const bool is_empty =
      fs::is_directory(path) &&
      std::ranges::all_of(fs::directory_iterator(path), [&](const Path& entry) {
        return entry.filename() == directory.lock().filename() || is_partial_file(entry);
      });
  if (!is_empty && !directory.holds_sweep()) {
    throw UsageError(
        fmt::format("{} holds something other than a sweep: choose another --out", path.string()));
  }
}

/// Whether the change to `key` only adds work: more seeds or trials, or another confirmation.
bool extends(const std::string& key, const Value& before, const Value& after) {
  if (key == "leaders" || key == "confirm_seeds") return true;
  if (key == "trials") return after.at(key).integer() > before.at(key).integer();
  return key == "seeds" && std::ranges::all_of(before.at(key).items(), [&](const Value& seed) {
           return std::ranges::count(after.at(key).items(), seed) > 0;
         });
}

/// Null, with a warning, if sweep.json is missing or damaged.
Value read_summary_to_continue(const SweepDirectory& directory, Log& log) try {
  return read_document(directory.summary());
} catch (const NewerFormat&) {
  throw;
} catch (const Failure& failure) {
  log.warn(
      fmt::format("{}; it is rebuilt from the trials, on trust that the [sweep] table is unchanged",
                  failure.what()));
  return {};
}

std::string content_of(const Path& path) { return fs::exists(path) ? read_file(path) : ""; }

/// `summary` is the content of sweep.json, or null if that was lost.
void require_same_sweep(const SweepDesign& design, const SweepDirectory& directory,
                        const Value& summary) {
  const auto refuse = [&](const Names& keys) {
    throw UsageError(
        fmt::format("{} holds a sweep that differs in {}\n  a sweep can only gain seeds and "
                    "trials, or change its "
                    "confirmation; for anything else choose another --out",
                    directory.path().string(), join(keys)));
  };
  const Value before = summary.is_null() ? design.definition : summary.at("sweep");
  Names changed;
  for (const std::string& key : changed_keys(before, design.definition)) {
    if (!extends(key, before, design.definition))
      changed.push_back("sweep." + describe_change(key, before, design.definition));
  }
  if (!changed.empty()) refuse(changed);
  for (const SweepTrial& trial : design.trials) {
    const Path path = directory.trial_config(trial.name);
    const std::string saved = content_of(path);
    if (trial.config.starts_with(saved)) continue;  // The same, or cut short.
    // Resolved again, since a later rltrain may spell out more defaults.
    changed = describe_changes(resolve_config({saved_layer(saved, path)}).resolved,
                               saved_layer(trial.config, ""));
    if (!changed.empty()) refuse(changed);
  }
}

class Sweeper {
 public:
  Sweeper(const SweepDesign& design, const SweepContext& context)
      : design_(design),
        context_(context),
        store_(context.directory),
        pool_(design, store_, context.jobs, context.log) {}

  Value run() {
    open();
    for (Ranking ranking = publish(); !ranking.pending.empty(); ranking = publish()) {
      pool_.enqueue(ranking.pending);
      while (pool_.unfinished() > 0) {
        if (context_.requests.signal != 0) {
          pool_.stop();
          publish();
          return summary_;
        }
        context_.show(
            {summary_, ranking.stage, ranking.stage_jobs - pool_.unfinished(), ranking.stage_jobs});
        pool_.poll();
        if (Clock::now() >= publish_at_) publish();
      }
    }
    return summary_;
  }

 private:
  void open() {
    const SweepDirectory& directory = context_.directory;
    require_empty_or_sweep(directory);
    make_directories(directory.path());
    const File held = lock(directory);
    store_.anchor();
    if (directory.holds_sweep()) {
      const Value summary = read_summary_to_continue(directory, context_.log);
      require_same_sweep(design_, directory, summary);
      if (!summary.is_null()) context_.log.warn_of(lost_summary_files(design_, summary, directory));
    } else {
      write_summary(design_, summarize_sweep(design_, rank_trials(design_, store_), directory),
                    directory);
    }
    for (const SweepTrial& trial : design_.trials) {
      const bool is_new = !fs::exists(directory.trial(trial.name));
      make_directories(directory.trial(trial.name));
      const Path config = directory.trial_config(trial.name);
      if (const std::string saved = content_of(config);
          saved != trial.config && trial.config.starts_with(saved)) {
        if (!is_new)
          context_.log.warn(config.string() + " was missing or cut short; it is written again");
        replace_file(config, trial.config);
      }
      store_.repair(trial, context_.log);
    }
  }

  /// Ranks the trials and rewrites the summary. Results are read under the lock, so that the last
  /// process to write has seen them all.
  Ranking publish() {
    const Clock::time_point start = Clock::now();
    store_.require_directory();
    const File held = lock(context_.directory);
    Ranking ranking = rank_trials(design_, store_);
    summary_ = summarize_sweep(design_, ranking, context_.directory);
    write_summary(design_, summary_, context_.directory);
    publish_at_ = Clock::now() + std::max<Clock::duration>(1s, 100 * (Clock::now() - start));
    return ranking;
  }

  const SweepDesign& design_;
  const SweepContext& context_;
  TrialStore store_;
  JobPool pool_;
  Value summary_;
  Clock::time_point publish_at_;
};

}  // namespace

Value run_sweep(const SweepDesign& design, const SweepContext& context) {
  return Sweeper(design, context).run();
}

}  // namespace rltrain
