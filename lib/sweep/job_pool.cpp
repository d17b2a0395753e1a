#include "sweep/job_pool.hpp"

#include <fmt/format.h>

#include <cctype>
#include <cerrno>
#include <csignal>
#include <cstring>

#include "base/error.hpp"
#include "base/os/installation.hpp"
#include "base/os/machine.hpp"
#include "config/toml_writer.hpp"
#include "metrics/statistics.hpp"
#include "report/series.hpp"
#include "store/run_directory.hpp"
#include "sync/communicator.hpp"
#include "train/eval/criterion.hpp"
#include "train/eval/score_labels.hpp"
#include "train/setup/config.hpp"

namespace rltrain {
namespace {

/// Infinite if no evaluation has reached it.
double cpu_seconds_to_target(const RunRecord& run) {
  const double target = run.results.at("config").at("eval").at("target").number();
  const auto first = std::ranges::find_if(run.curve, [&](const Evaluation& evaluation) {
    return run.criterion.reaches(evaluation, target);
  });
  return first != run.curve.end() ? first->cpu_seconds : INFINITY;
}

Value verdict_of(const RunRecord& run) {
  Value::Array topics;
  for (const Value& finding : run.findings()) topics.push_back(finding.at("topic"));
  Value verdict = Value::table({{"findings", topics}});
  if (has_held_out_scores(run.results) && std::isfinite(run.score("best")))
    verdict.set("holdout", run.score("best"));
  if (const Value* interval = run.results.find_path("best.interval"))
    verdict.set("interval", *interval);
  if (std::isfinite(run.baseline())) verdict.set("baseline", run.baseline());
  return verdict;
}

/// None if no training episode has ended.
std::optional<double> mean_training_return(const RunRecord& run, Log& log) {
  const GroupSeries logged = training_series({.settings = Value(), .runs = {&run}}, log);
  const auto returns = logged.find("episode_return");
  if (returns == logged.end()) return std::nullopt;
  return mean(returns->second.front().values);
}

/// Scores a run on its selection split. Held-out scores play no part in a choice.
JobResult score_run(const RunRecord& run, SweepOptions::Score kind) {
  std::vector<double> values;
  for (const Evaluation& evaluation : run.curve) {
    if (share_blown_up(evaluation.metrics) == 0) values.push_back(run.criterion.value(evaluation));
  }
  if (run.curve.empty()) throw Failure("no evaluation gave a number");
  if (values.empty()) throw Failure("the simulation blew up in every evaluation");
  JobResult result{.score = mean(values),
                   .mean = mean(values),
                   .steps = run.results.at("steps").integer(),
                   .seconds = run.results.at("seconds").number(),
                   .has_leakage = labels_of(run.results).at(leakage_key).boolean(),
                   .verdict = verdict_of(run)};
  if (kind == SweepOptions::Score::best)
    result.score = run.criterion.value(run.criterion.rank(run.curve).front());
  if (kind == SweepOptions::Score::final) result.score = values.back();
  if (kind == SweepOptions::Score::time) result.score = cpu_seconds_to_target(run);
  return result;
}

std::optional<std::string> cause_of_failure(const Subprocess& child, int status) {
  if (status == 0) return std::nullopt;
  if (status < 0) return fmt::format("killed by signal {}", -status);
  constexpr std::string_view label = "error: ";
  const std::size_t at = child.errors().rfind(label);
  if (at == std::string::npos) return fmt::format("exit status {}", status);
  return std::string(trim(std::string_view(child.errors()).substr(at + label.size())));
}

/// Matches the error's text, so that an error from the user's environment counts too.
bool blames_machine(std::string_view error) {
  return std::ranges::any_of(
      std::array{ENOSPC, EDQUOT, EIO, EROFS, EFBIG, ENFILE, ESTALE, ENOMEM},
      [&](int number) { return error.find(std::strerror(number)) != std::string_view::npos; });
}

bool blames_environment(const SweepTrial& trial, std::string_view error) {
  const Value config = saved_layer(trial.config, "");
  const Value* id = config.find_path("env.id");
  return id != nullptr && error.find(id->string() + " failed ") != std::string_view::npos;
}

/// Whether a signal from outside ended the process, as from a scheduler or the OOM killer.
bool was_stopped(int status) {
  return std::ranges::any_of(std::array{SIGKILL, SIGTERM, SIGHUP, SIGINT}, [&](int number) {
    return status == -number || status == 128 + number;
  });
}

/// Only a warning's letters, so that warnings that differ only in their numbers compare equal.
std::string gist_of(const std::string& warning) {
  std::string gist = warning;
  std::erase_if(gist, [](unsigned char letter) { return std::isalpha(letter) == 0; });
  return gist;
}

std::uintmax_t size_or_zero(const Path& path) {
  std::error_code absent;
  const std::uintmax_t size = std::filesystem::file_size(path, absent);
  return absent ? 0 : size;
}

/// A run that has used up `run.seconds` is over for a sweep, though `rltrain run --resume` would
/// give it the budget again.
bool has_used_time_budget(const RunDirectory& run) try {
  return run.read_results().at("stop_reason") == "seconds";
} catch (const Failure&) {
  return false;
}

Subprocess::Launch sharing(Subprocess::Launch launch, const File& file) {
  launch.shared_descriptors = {file.descriptor()};
  return launch;
}

}  // namespace

// The child holds the claim too, so nobody can take over a run while its process is still dying.
JobPool::ActiveJob::ActiveJob(const TrialJob& job, Path run, File claim, Subprocess::Launch launch)
    : job(job),
      run(std::move(run)),
      log_start(size_or_zero(RunDirectory(this->run).log())),
      claim(std::move(claim)),
      child(sharing(std::move(launch), this->claim)) {}

JobPool::JobPool(const SweepDesign& design, TrialStore& store, std::optional<std::size_t> max_jobs,
                 Pacer* pacer, Log& log)
    : design_(design),
      store_(store),
      pacer_(pacer),
      log_(log),
      max_jobs_(max_jobs),
      cores_(usable_cores()),
      program_(executable_path()),
      environment_(environment_variables()) {
  std::erase_if(environment_, is_launcher_variable);
  for (const std::string& notice : design.notices) warned_of_.insert(gist_of(notice));
}

void JobPool::poll() {
  start_what_fits();
  if (unfinished() == 0) return;
  wait();
  running_.remove_if([this](ActiveJob& running) {
    const std::optional<int> status = running.child.poll();
    if (status) finish(running, *status);
    return status.has_value();
  });
}

// A run that was killed continues from its checkpoint. A run that is killed repeatedly probably
// needs more RAM than there is, which counts as that run's failure.
void JobPool::finish(const ActiveJob& ended, int status) {
  constexpr std::size_t most_kills = 3;
  relay_warnings(ended);
  if (pacer_ != nullptr) pacer_->finish(ended.job);
  if (was_stopped(status) && ++kills_[ended.run] < most_kills) {
    log_.warn(fmt::format("trial {}, seed {} {}; it starts again from its checkpoint",
                          ended.job.trial->name(), ended.job.seed, describe_exit(status)));
    return queue_.push_back(ended.job);
  }
  record(ended.job, ended.run, cause_of_failure(ended.child, status));
}

void JobPool::relay_warnings(const ActiveJob& ended) {
  const Path path = RunDirectory(ended.run).log();
  if (size_or_zero(path) <= ended.log_start) return;
  for (const std::string& warning : warnings_in(read_file(path).substr(ended.log_start))) {
    if (pacer_ != nullptr && Pacer::causes(warning)) continue;
    if (warned_of_.insert(gist_of(warning)).second) {
      log_.warn(
          fmt::format("trial {}, seed {}: {}", ended.job.trial->name(), ended.job.seed, warning));
    }
  }
}

void JobPool::stop() {
  for (const ActiveJob& running : running_) running.child.signal(SIGTERM);
  while (!running_.empty()) {
    wait();
    running_.remove_if([this](ActiveJob& running) {
      const std::optional<int> status = running.child.poll();
      if (status == 0) record(running.job, running.run, std::nullopt);  // It ended in time.
      return status.has_value();
    });
  }
}

bool JobPool::has_room_for(const TrialJob& job) const {
  const auto runs_alone = [](const ActiveJob& running) { return running.job.trial->runs_alone; };
  if (job.trial->runs_alone || std::ranges::any_of(running_, runs_alone)) return running_.empty();
  if (max_jobs_) return running_.size() < *max_jobs_;
  std::size_t threads = job.trial->threads;
  for (const ActiveJob& running : running_) threads += running.job.trial->threads;
  return running_.empty() || threads <= cores_;
}

void JobPool::start_what_fits() {
  for (std::size_t left = queue_.size(); left > 0 && has_room_for(queue_.front()); --left) {
    const TrialJob job = queue_.front();
    queue_.pop_front();
    std::optional<File> claim = store_.claim(job);
    if (!claim) {
      queue_.push_back(job);
    } else if (!store_.find(job)) {
      const Path run = run_for(job);
      if (pacer_ == nullptr && has_used_time_budget(RunDirectory(run))) {
        record(job, run, std::nullopt);
      } else {
        running_.emplace_back(job, run, std::move(*claim),
                              Subprocess::Launch{command_for(job, run), environment_});
      }
    }
  }
}

// Normally the run's directory. But if the job's record was lost after the run went on to a later
// rung, the run no longer has this rung's score. The rung is then trained again in a sibling
// directory.
Path JobPool::run_for(const TrialJob& job) const {
  const RunDirectory run(store_.directory().run(job.trial->name(), job.seed));
  if (pacer_ != nullptr) return run.path();  // A slice of time cannot be repeated.
  Value results;
  try {
    results = run.read_results();
  } catch (const Failure&) {
    return run.path();
  }

  constexpr std::int64_t end = std::numeric_limits<std::int64_t>::max();
  const Value* stop_at = results.find_path("config.run.stop_at");
  const std::int64_t run_stop = stop_at != nullptr ? stop_at->integer() : end;
  const std::int64_t job_stop =
      job.rung + 1 < design_.rung_count() ? design_.budget(*job.trial, job.rung) : end;
  const bool is_past = run_stop > job_stop;
  if (is_past || (run_stop == job_stop && results.at("status") == "completed")) {
    log_.warn(fmt::format(
        "{} is missing or damaged; it is rebuilt {}", store_.result_path(job).string(),
        is_past ? "by training to that rung again" : "from the run, so nothing is lost"));
  }
  return is_past ? Path(run.path()).concat(fmt::format(".rung-{}.again", job.rung)) : run.path();
}

Names JobPool::command_for(const TrialJob& job, const Path& run_path) const {
  const SweepDirectory& directory = store_.directory();
  const std::string run = std::filesystem::absolute(run_path);
  Names command{program_, "resume", run};
  // A fork that could not get its parent's run trains from step 0, with the same schedules.
  const bool resumes = job.continues && run_path == directory.run(job.trial->name(), job.seed) &&
                       (!job.trial->fork || RunDirectory(run_path).holds_run());
  // A race gives an interrupted run another slice, and only `resume` may change a saved config.
  if (resumes || (pacer_ != nullptr && exists(RunDirectory(run_path).config()))) {
    for (const auto& [key, schedule] : job.trial->schedules.members())
      command.insert(command.end(), {"--set", key + "=" + to_inline_toml(schedule)});
  } else {
    const std::string config = std::filesystem::absolute(directory.trial_config(job.trial->name()));
    command = {program_, "run",      config,  "--out",
               run,      "--resume", "--set", fmt::format("run.seed={}", job.seed)};
    command.emplace_back("--as-saved");
  }
  if (pacer_ != nullptr) {
    for (const std::string& assignment : pacer_->start(job))
      command.insert(command.end(), {"--set", assignment});
  } else if (job.rung + 1 < design_.rung_count()) {
    command.insert(command.end(),
                   {"--set", fmt::format("run.stop_at={}", design_.budget(*job.trial, job.rung))});
  } else if (job.continues) {
    command.insert(command.end(), {"--set", "unset=['run.stop_at']"});
  }
  return command;
}

void JobPool::wait() {
  std::vector<const Subprocess*> children;
  for (const ActiveJob& running : running_) children.push_back(&running.child);
  Subprocess::wait_for_any(children, std::chrono::milliseconds(100));
}

void JobPool::record(const TrialJob& job, const Path& run,
                     const std::optional<std::string>& error) {
  JobResult result;
  try {
    if (error) throw Failure(*error);
    // PBT passes on a generation's final weights, however good an earlier checkpoint was.
    const bool is_handed_on =
        design_.options.method == SweepOptions::Method::pbt && job.rung + 1 < design_.rung_count();
    const RunRecord record = load_run(run);
    result = score_run(record, is_handed_on ? SweepOptions::Score::final : design_.options.score);
    // In self-play, training returns are against opponents that differ from trial to trial.
    if (pacer_ != nullptr && record.criterion.metric == "return" &&
        record.setting("eval.opponent").is_null())
      result.mean = mean_training_return(record, log_).value_or(result.mean);
  } catch (const Failure& failure) {
    if (blames_machine(failure.what()) ||
        (pacer_ != nullptr && blames_environment(*job.trial, failure.what()))) {
      throw MachineFailure(fmt::format(
          "trial {}, seed {} could not run: {}\n  once that is mended, the same command continues "
          "the {}",
          job.trial->name(), job.seed, failure.what(), pacer_ != nullptr ? "race" : "sweep"));
    }
    result.error = failure.what();
    log_.warn(
        fmt::format("trial {}, seed {} failed: {}", job.trial->name(), job.seed, failure.what()));
  }
  store_.record(job, result);
  if (run != store_.directory().run(job.trial->name(), job.seed)) std::filesystem::remove_all(run);
}

}  // namespace rltrain
