#include "sweep/trial_store.hpp"

#include <fcntl.h>
#include <fmt/format.h>

#include "base/error.hpp"
#include "base/text/json.hpp"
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
                     result.at("score").number(),
                     result.at("mean").number(),
                     result.at("steps").integer(),
                     result.at("seconds").number(),
                     result.find(leakage_key) != nullptr};
  } catch (const Failure&) {
    return std::nullopt;
  }
}

}  // namespace

std::optional<JobResult> TrialStore::find(const TrialJob& job) {
  const Path path = result_path(job);
  if (const auto known = successes_.find(path); known != successes_.end()) return known->second;
  const std::optional<JobResult> result = read_result(path);
  if (result && !result->error) successes_[path] = *result;
  return result;
}

std::optional<File> TrialStore::claim(const TrialJob& job) const {
  File file(directory_.trial(job.trial->name) / fmt::format(".seed-{}.claim", job.seed),
            O_RDWR | O_CREAT);
  if (!file.try_lock()) return std::nullopt;
  return file;
}

void TrialStore::record(const TrialJob& job, const JobResult& result) const {
  Value value = Value::table({{"score", result.score},
                              {"mean", result.mean},
                              {"steps", result.steps},
                              {"seconds", result.seconds}});
  if (result.has_leakage) value.set(leakage_key, true);
  if (result.error) value = Value::table({{"error", *result.error}});
  replace_file(result_path(job), to_json(value) + "\n");
}

void TrialStore::forget_failures(const SweepTrial& trial) const {
  for (const auto& entry : std::filesystem::directory_iterator(directory_.trial(trial.name))) {
    if (entry.path().extension() != ".json") continue;
    if (const auto result = read_result(entry); result && result->error)
      std::filesystem::remove(entry);
  }
}

Path TrialStore::result_path(const TrialJob& job) const {
  return directory_.trial(job.trial->name) /
         fmt::format("seed-{}.rung-{}.json", job.seed, job.rung);
}

}  // namespace rltrain
