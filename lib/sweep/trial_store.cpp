#include "sweep/trial_store.hpp"

#include <fcntl.h>
#include <fmt/format.h>

#include <cinttypes>
#include <cmath>
#include <cstdio>

#include "base/error.hpp"
#include "base/os/replace_file.hpp"
#include "base/text/json.hpp"
#include "store/format.hpp"
#include "store/run_directory.hpp"
#include "train/eval/score_labels.hpp"

namespace rltrain {
namespace {

/// Returns none if the file is absent or a power cut has left it empty; the job then runs again.
std::optional<JobResult> read_result(const Path& path) {
  if (!std::filesystem::exists(path)) return std::nullopt;
  try {
    const Value result = parse_json(read_file(path));
    if (const Value* error = result.find("error")) return JobResult{error->string()};
    return JobResult{std::nullopt,
                     result.at("score").is_null() ? INFINITY : result.at("score").number(),
                     result.at("mean").number(),
                     result.at("steps").integer(),
                     result.at("seconds").number(),
                     result.find(leakage_key) != nullptr,
                     result.find("verdict") != nullptr ? result.at("verdict") : Value::table()};
  } catch (const Failure&) {
    return std::nullopt;
  }
}

Value to_value(const JobResult& result) {
  if (result.error) return Value::table({{"error", *result.error}});
  Value record = Value::table({{"score", result.score},
                               {"mean", result.mean},
                               {"steps", result.steps},
                               {"seconds", result.seconds},
                               {"verdict", result.verdict}});
  if (result.has_leakage) record.set(leakage_key, true);
  return record;
}

/// False if the checkpoints are gone too, as when someone has cleared old runs away.
bool has_lost_results(const RunDirectory& run) try {
  if (std::filesystem::exists(run.last())) run.read_results();
  return false;
} catch (const NewerFormat&) {
  throw;
} catch (const Failure&) {
  return true;
}

bool is_paused_at(const RunDirectory& run, std::int64_t step) try {
  const Value results = run.read_results();
  const Value* stop_at = results.find_path("config.run.stop_at");
  return results.at("stop_reason") == "stop_at" && stop_at != nullptr && *stop_at == step &&
         !run.is_claimed();
} catch (const Failure&) {
  return false;
}

}  // namespace

void TrialStore::anchor() { anchor_.emplace(directory_.lock(), O_RDONLY); }

void TrialStore::require_directory() const {
  if (anchor_->is_at_its_path()) return;
  throw Failure(fmt::format("{} was deleted or moved while this sweep was using it",
                            directory_.path().string()));
}

std::optional<JobResult> TrialStore::find(const TrialJob& job) {
  const Path path = result_path(job);
  if (const auto known = successes_.find(path); known != successes_.end()) return known->second;
  const std::optional<JobResult> result = read_result(path);
  if (result && !result->error) successes_[path] = *result;
  return result;
}

std::optional<File> TrialStore::claim(const TrialJob& job) const {
  require_directory();
  File file(directory_.trial(job.trial->name()) / fmt::format(".seed-{}.claim", job.seed),
            O_RDWR | O_CREAT);
  if (!file.try_lock()) return std::nullopt;
  return file;
}

void TrialStore::record(const TrialJob& job, const JobResult& result) const {
  require_directory();
  Value earlier = Value::table();
  for (std::size_t rung = 0; job.continues && rung < job.rung; ++rung) {
    if (const auto copy = read_result(result_path({job.trial, job.seed, rung})))
      earlier.set(std::to_string(rung), to_value(*copy));
  }
  Value record = to_value(result);
  if (!earlier.members().empty()) record.set("earlier", earlier);
  replace_file(result_path(job), to_json(record) + "\n");
}

void TrialStore::repair(const SweepTrial& trial, Log& log) const {
  std::map<std::int64_t, std::size_t> rungs_by_seed;
  for (const Path& path : std::filesystem::directory_iterator(directory_.trial(trial.name()))) {
    std::int64_t seed = 0;
    std::size_t rung = 0;
    const bool is_record =
        path.extension() == ".json" &&
        std::sscanf(path.filename().c_str(), "seed-%" SCNd64 ".rung-%2zu", &seed, &rung) == 2;
    if (is_record) rungs_by_seed[seed] = std::max(rungs_by_seed[seed], rung + 1);
  }
  for (const auto& [seed, rungs] : rungs_by_seed) repair_run(trial, seed, rungs, log);
}

void TrialStore::repair_run(const SweepTrial& trial, std::int64_t seed, std::size_t rungs,
                            Log& log) const {
  Value copies = Value::table();  // From the latest record that can be read.
  for (std::size_t rung = rungs; rung-- > 0;) {
    const Path path = result_path({&trial, seed, rung});
    const std::optional<JobResult> result = read_result(path);
    if (result && result->error) {
      std::filesystem::remove(path);
    } else if (result && rung + 1 == rungs &&
               has_lost_results(RunDirectory(directory_.run(trial.name(), seed)))) {
      log.warn(fmt::format(
          "{} is missing or damaged; {}",
          RunDirectory(directory_.run(trial.name(), seed)).results().string(),
          trial.time_budget
              ? "its score stands, but only `rltrain resume`, which trains on, writes it again"
              : "it is rebuilt from the checkpoint"));
      if (!trial.time_budget) std::filesystem::remove(path);
    } else if (result) {
      if (const Value record = parse_json(read_file(path));
          copies.members().empty() && record.find("earlier") != nullptr)
        copies = record.at("earlier");
    } else if (const Value* copy = copies.find(std::to_string(rung))) {
      log.warn(fmt::format("{} is missing or damaged; it is rebuilt from a later rung's record",
                           path.string()));
      replace_file(path, to_json(*copy) + "\n");
    }
  }
}

void TrialStore::copy_parent_run(const TrialJob& job, std::int64_t step) const {
  namespace fs = std::filesystem;
  const RunDirectory parent(directory_.run(job.trial->fork->parent(), job.seed));
  const Path run = directory_.run(job.trial->name(), job.seed);
  if (fs::exists(run) || !is_paused_at(parent, step)) return;
  const std::optional<File> held = claim(job);
  if (!held) return;
  const Path copy = Path(run).concat(".copying");
  fs::remove_all(copy);
  fs::copy(parent.path(), copy, fs::copy_options::recursive);
  fs::remove(RunDirectory(copy).previous());
  for (const char* record : {"mlflow.json", "wandb.json"})
    fs::remove(copy / record);  // A fork is tracked apart.
  fs::rename(copy, run);
}

Path TrialStore::result_path(const TrialJob& job) const {
  return directory_.trial(job.trial->name()) /
         fmt::format("seed-{}.rung-{}.json", job.seed, job.rung);
}

}  // namespace rltrain
