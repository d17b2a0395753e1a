#include "sweep/sweeper.hpp"

#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/os/machine.hpp"
#include "base/os/replace_file.hpp"
#include "config/difference.hpp"
#include "store/format.hpp"
#include "sweep/job_pool.hpp"
#include "sweep/proposals.hpp"
#include "sweep/summary.hpp"
#include "sweep/trial_maker.hpp"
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

/// Whether the change to `key` only adds work: more seeds or trials, or another confirmation.
bool extends(const std::string& key, const Value& before, const Value& after) {
  if (key == "leaders" || key == "confirm_seeds" || key == "python") return true;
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

Names changes_from_saved(const SweepTrial& trial, const SweepDirectory& directory) {
  const Path path = directory.trial_config(trial.name());
  const std::string saved = content_of(path);
  if (trial.config.starts_with(saved)) return {};  // The same, or cut short.
  // Resolved again, since a later rltrain may spell out more defaults.
  return describe_changes(resolve_config({saved_layer(saved, path)}).resolved,
                          saved_layer(trial.config, ""));
}

void require_no_changes(const Names& changes, const SweepDirectory& directory) {
  if (changes.empty()) return;
  throw UsageError(
      fmt::format("{} holds a sweep that differs in {}\n  a sweep can only gain seeds and trials, "
                  "or change its "
                  "confirmation; for anything else choose another --out",
                  directory.path().string(), join(changes)));
}

/// `summary` is the content of sweep.json.
Names changes_from_summary(const SweepDesign& design, const Value& summary) {
  const Value& before = summary.at("sweep");
  Names changes;
  for (const std::string& key : changed_keys(before, design.definition)) {
    if (!extends(key, before, design.definition))
      changes.push_back("sweep." + describe_change(key, before, design.definition));
  }
  return changes;
}

void require_same_trials(const SweepDesign& design, const SweepDirectory& directory) {
  for (const SweepTrial& trial : design.trials)
    require_no_changes(changes_from_saved(trial, directory), directory);
}

std::size_t jobs_at_once(const SweepDesign& design, const SweepContext& context) {
  if (std::ranges::any_of(design.trials, &SweepTrial::runs_alone)) return 1;
  const std::size_t threads =
      std::ranges::max_element(design.trials, {}, &SweepTrial::threads)->threads;
  return context.jobs.value_or(std::max<std::size_t>(usable_cores() / threads, 1));
}

class Sweeper {
 public:
  Sweeper(SweepDesign& design, const SweepContext& context)
      : design_(design),
        proposer_(make_proposer(design)),
        context_(context),
        store_(context.directory),
        pacer_(design.options.seconds
                   ? std::make_unique<Pacer>(design, context.directory, context.start,
                                             jobs_at_once(design, context))
                   : nullptr),
        pool_(design, store_, context.jobs, pacer_.get(), context.log) {}

  Value run() {
    open();
    for (Ranking ranking = publish(); !ranking.pending.empty(); ranking = publish()) {
      if (pacer_) pacer_->begin_rung(ranking);
      pool_.enqueue(ranking.pending);
      while (pool_.unfinished() > 0) {
        if (context_.requests.signal != 0) {
          pool_.stop();
          publish();
          return summary_;
        }
        context_.show({summary_, ranking.stage, ranking.stage_jobs - pool_.unfinished(),
                       ranking.stage_jobs,
                       pacer_ ? std::optional(pacer_->seconds_left()) : std::nullopt});
        poll();
        if (Clock::now() >= publish_at_) publish();
      }
    }
    return summary_;
  }

 private:
  /// If the machine fails, the other runs save their work before the sweep ends.
  void poll() try { pool_.poll(); } catch (const MachineFailure&) {
    pool_.stop();
    throw;
  }

  void open() {
    const SweepDirectory& directory = context_.directory;
    directory.require_empty_or_sweep();
    make_directories(directory.path());
    const File held = lock(directory);
    store_.anchor();
    remove_partial_files(directory.path());
    if (directory.holds_sweep()) {
      const Value summary = read_summary_to_continue(directory, context_.log);
      if (!summary.is_null()) require_no_changes(changes_from_summary(design_, summary), directory);
      require_same_trials(design_, directory);
      if (const Value* seconds = summary.find("seconds"); seconds != nullptr && pacer_) {
        pacer_->add_earlier_seconds(seconds->number());
        if (summary.at("status") == "completed") final_seconds_ = seconds->number();
      }
      if (proposer_) {
        if (!summary.is_null()) restore_proposals(design_, summary, directory, context_.log);
        adopt_proposals();
        require_same_trials(design_, directory);
      }
      if (!summary.is_null()) context_.log.warn_of(lost_summary_files(design_, summary, directory));
    } else {
      write_summary(design_,
                    summarize_sweep(design_, rank_trials(design_, store_, nullptr), directory),
                    directory);
    }
    for (const SweepTrial& trial : design_.trials) {
      write_config(trial, fs::exists(directory.trial(trial.name())));
      store_.repair(trial, context_.log);
    }
  }

  void write_config(const SweepTrial& trial, bool is_expected) const {
    make_directories(context_.directory.trial(trial.name()));
    const Path config = context_.directory.trial_config(trial.name());
    const std::string saved = content_of(config);
    if (saved == trial.config || !trial.config.starts_with(saved)) return;
    if (is_expected)
      context_.log.warn(config.string() + " was missing or cut short; it is written again");
    replace_file(config, trial.config);
  }

  /// Adds the trials that an earlier or another process has proposed.
  void adopt_proposals() {
    if (!proposer_) return;
    for (const TrialSpec& spec : read_new_proposals(design_, context_.directory))
      write_config(design_.maker->add(design_, spec), false);
  }

  void add_proposal(const TrialSpec& spec) {
    const SweepDirectory& directory = context_.directory;
    const SweepTrial& trial = design_.maker->add(design_, spec);
    if (trial.error)
      context_.log.warn(fmt::format("trial {} cannot run: {}", trial.name(), *trial.error));
    if (fs::exists(directory.trial_config(trial.name()))) {
      const std::string lost = directory.proposal(trial.name()).string() + " is missing or damaged";
      if (!changes_from_saved(trial, directory).empty()) {
        throw Failure(
            fmt::format("{}, and the same trial is not proposed again: remove {} to go on", lost,
                        directory.trial(trial.name()).string()));
      }
      context_.log.warn(lost + "; it is written again");
    }
    write_proposal(spec, directory);
    write_config(trial, false);
  }

  /// The caller holds the lock, so that one process alone proposes each trial.
  Ranking rank_and_propose() {
    adopt_proposals();
    Ranking ranking = rank_trials(design_, store_, proposer_.get());
    while (!ranking.proposed.empty()) {
      for (const TrialSpec& spec : ranking.proposed) add_proposal(spec);
      ranking = rank_trials(design_, store_, proposer_.get());
    }
    for (const TrialJob& job : ranking.pending) {
      if (job.continues && job.trial->fork && job.trial->fork->rung == job.rung)
        store_.copy_parent_run(job, design_.budget(*job.trial, job.rung - 1));
    }
    return ranking;
  }

  /// Ranks the trials and rewrites the summary. Results are read under the lock, so that the last
  /// process to write has seen them all.
  Ranking publish() {
    const Clock::time_point start = Clock::now();
    store_.require_directory();
    const File held = lock(context_.directory);
    Ranking ranking = rank_and_propose();
    summary_ = summarize_sweep(design_, ranking, context_.directory);
    if (pacer_) summary_.set("seconds", final_seconds_.value_or(pacer_->seconds_spent()));
    write_summary(design_, summary_, context_.directory);
    publish_at_ = Clock::now() + std::max<Clock::duration>(1s, 100 * (Clock::now() - start));
    return ranking;
  }

  SweepDesign& design_;
  std::unique_ptr<Proposer> proposer_;
  const SweepContext& context_;
  TrialStore store_;
  std::unique_ptr<Pacer> pacer_;         // Null unless it is a race.
  std::optional<double> final_seconds_;  // Of a race that was already over.
  JobPool pool_;
  Value summary_;
  Clock::time_point publish_at_;
};

}  // namespace

Value run_sweep(SweepDesign design, const SweepContext& context) {
  return Sweeper(design, context).run();
}

}  // namespace rltrain
