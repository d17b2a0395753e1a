#include "sweep/trial_store.hpp"

#include <fcntl.h>
#include <fmt/format.h>

#include "base/error.hpp"
#include "base/text/json.hpp"
#include "train/eval/score_labels.hpp"

namespace rltrain {
namespace {

/// None for a file that is absent, or that a power cut has left empty: the leg is then done again.
std::optional<JobResult> read_record(const Path& path) {
  if (!std::filesystem::exists(path)) return std::nullopt;
  try {
    const Value record = parse_json(read_file(path));
    if (const Value* error = record.find("error")) return JobResult{error->string()};
    return JobResult{std::nullopt,
                     record.at("score").number(),
                     record.at("mean").number(),
                     record.at("steps").integer(),
                     record.at("seconds").number(),
                     record.find(leakage_key) != nullptr};
  } catch (const Failure&) {
    return std::nullopt;
  }
}

}  // namespace

std::optional<JobResult> TrialStore::find(const TrialJob& job) {
  const Path path = record_path(job);
  if (const auto known = successes_.find(path); known != successes_.end()) return known->second;
  const std::optional<JobResult> record = read_record(path);
  if (record && !record->error) successes_[path] = *record;
  return record;
}

std::optional<File> TrialStore::claim(const TrialJob& job) const {
  File file(directory_.trial(job.trial->name) / fmt::format(".seed-{}.claim", job.seed),
            O_RDWR | O_CREAT);
  if (!file.try_lock()) return std::nullopt;
  return file;
}

void TrialStore::record(const TrialJob& job, const JobResult& record) const {
  Value value = Value::table({{"score", record.score},
                              {"mean", record.mean},
                              {"steps", record.steps},
                              {"seconds", record.seconds}});
  if (record.has_leakage) value.set(leakage_key, true);
  if (record.error) value = Value::table({{"error", *record.error}});
  replace_file(record_path(job), to_json(value) + "\n");
}

void TrialStore::forget_failures(const SweepTrial& trial) const {
  for (const auto& entry : std::filesystem::directory_iterator(directory_.trial(trial.name))) {
    if (entry.path().extension() != ".json") continue;
    if (const auto record = read_record(entry); record && record->error)
      std::filesystem::remove(entry);
  }
}

Path TrialStore::record_path(const TrialJob& job) const {
  return directory_.trial(job.trial->name) /
         fmt::format("seed-{}.rung-{}.json", job.seed, job.rung);
}

}  // namespace rltrain
