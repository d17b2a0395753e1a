#include "train/run/run_writer.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/error.hpp"
#include "base/heartbeat.hpp"
#include "base/text/json.hpp"
#include "config/toml_writer.hpp"

namespace rltrain {
namespace {

using namespace std::chrono_literals;

/// Flushing to disk can take longer than a whole small run, so files are flushed at most this
/// often.
constexpr auto flush_interval = 5s;

}  // namespace

RunWriter::RunWriter(const Plan& plan, const RunDirectory& directory, const Checkpoint& start,
                     Value provenance)
    : plan_(plan),
      directory_(directory),
      criterion_(criterion_of(plan.config.eval)),
      handled_step_(start.step) {
  results_.provenance = std::move(provenance);
  results_.stats.step = start.step;
  results_.trained_on = start.trained_on;
  MetricsLog::Offsets kept;
  if (!start.history.is_null()) {
    restore(start);
    last_is_flushed_ = true;
    kept = {start.history.at("metrics_bytes").integer(),
            start.history.at("events_bytes").integer()};
  }

  write(directory.config(), to_toml(plan.config.resolved));
  make_directory(directory.checkpoints());
  directory.remove_partial_files();
  std::filesystem::remove(directory.figures());
  for (const std::int64_t step : directory.saved_steps()) {
    if (has_evaluated(step)) results_.saved_steps.insert(step);
  }
  // results.json is rewritten before any checkpoint is removed, so it never names a missing file.
  write_results(StopReason::none);
  for (const std::int64_t step : directory.saved_steps()) {
    if (!has_evaluated(step))
      std::filesystem::remove(directory.path() / RunDirectory::step_name(step));
  }
  std::error_code absent;
  for (const Path& video : std::filesystem::directory_iterator(directory.videos(), absent)) {
    const bool is_later = video > directory.video(start.step - (has_evaluated(start.step) ? 0 : 1));
    if (is_later && video.stem().string().starts_with("step-")) std::filesystem::remove(video);
  }
  if (results_.best) {
    write(directory.best(), best_checkpoint_);
    if (results_.saved_steps.insert(results_.best->step).second) {
      write(directory.path() / RunDirectory::step_name(results_.best->step), best_checkpoint_);
    }
  } else {
    std::filesystem::remove(directory.best());
  }
  metrics_.emplace(directory.metrics(),
                   plan.config.log.tensorboard ? std::optional(directory.events()) : std::nullopt,
                   kept, plan.config.resolved);
}

void RunWriter::restore(const Checkpoint& start) {
  results_.evaluations = evaluations_from_value(start.history.at("evaluations"));
  results_.stats.sync_point_time = phase_times_from_value(start.history.at("meeting_time"));
  results_.stats.cpu_seconds = start.history.at("cpu_seconds").number();
  const std::vector<Evaluation> ranked = criterion_.rank(results_.evaluations);
  if (!ranked.empty()) results_.best = ranked.front();
  if (const Value* step = start.history.find("handled_step")) handled_step_ = step->integer();
  best_checkpoint_ = embedded_best(start);
}

Weights RunWriter::weights_of(const Models& models) const {
  Weights weights{{}, results_.trained_on};
  for (const Model& model : models)
    weights.policies.push_back({model.parameters.values(), model.normalizers, model.value_limits});
  return weights;
}

bool RunWriter::has_evaluated(std::int64_t step) const {
  return std::ranges::binary_search(results_.evaluations, step, {}, &Evaluation::step);
}

void RunWriter::update(RunStats stats) {
  const auto lock = acquire_lock();
  results_.stats = std::move(stats);
  if (Clock::now() - flushed_at_ >= flush_interval) durability_ = Durability::power_cut;
}

void RunWriter::prepare_to_stop() {
  const auto lock = acquire_lock();
  if (Clock::now() - opened_at_ >= flush_interval) durability_ = Durability::power_cut;
}

void RunWriter::log_metrics(const Value& metrics) {
  const auto lock = acquire_lock();
  directory_.require_claim();
  metrics_->append(results_.stats.step, results_.stats.time().total(), metrics);
}

void RunWriter::log_histograms(std::span<const NamedHistogram> histograms) {
  const auto lock = acquire_lock();
  metrics_->append(histograms);
}

void RunWriter::add_evaluations(const std::vector<Evaluation>& evaluations,
                                const Checkpoint& checkpoint) {
  const auto lock = acquire_lock();
  std::string bytes = encode_checkpoint(checkpoint);
  write(directory_.path() / RunDirectory::step_name(checkpoint.step), bytes);
  results_.saved_steps.insert(checkpoint.step);
  const std::vector<Evaluation> candidates = criterion_.rank(evaluations);
  if (!candidates.empty() &&
      (!results_.best || criterion_.prefers(candidates.front(), *results_.best))) {
    write(directory_.best(), bytes);
    results_.best = candidates.front();
    best_checkpoint_ = std::move(bytes);
  }
  results_.evaluations.insert(results_.evaluations.end(), evaluations.begin(), evaluations.end());
}

void RunWriter::prune() {
  const std::optional<std::size_t> keep = plan_.config.checkpoint.keep;
  if (!keep) return;
  std::set<std::int64_t> kept;
  for (const Evaluation& evaluation : criterion_.rank(results_.evaluations)) {
    if (kept.size() < *keep && results_.saved_steps.contains(evaluation.step))
      kept.insert(evaluation.step);
  }
  for (const std::int64_t step : std::exchange(results_.saved_steps, kept)) {
    if (!kept.contains(step))
      std::filesystem::remove(directory_.path() / RunDirectory::step_name(step));
  }
}

void RunWriter::commit(Checkpoint state, std::int64_t handled_step) {
  const auto lock = acquire_lock();
  try {
    require_finite(state);
  } catch (const Failure& failure) {
    throw Failure(
        fmt::format("{}: training has diverged; try a lower optimizer.lr", failure.what()));
  }
  directory_.require_claim();
  prune();
  Value::Array evaluations;
  for (const Evaluation& evaluation : results_.evaluations)
    evaluations.push_back(to_value(evaluation));
  state.history = Value::table({{"workers", results_.stats.workers.size()},
                                {"meeting_time", to_value(results_.stats.sync_point_time)},
                                {"cpu_seconds", results_.stats.cpu_seconds},
                                {"metrics_bytes", metrics_->offsets().lines},
                                {"events_bytes", metrics_->offsets().events}});
  if (handled_step != state.step) state.history.set("handled_step", handled_step);
  state.history.set("evaluations", std::move(evaluations));
  Archive::saving_to(state.tensors).blob(best_tensor, best_checkpoint_);
  if (durability_ == Durability::power_cut) metrics_->flush();
  // A flushed `previous` is replaced only by a flushed `last`, or a power cut could lose both.
  const bool rotates = last_is_flushed_ || !previous_is_flushed_;
  replace_file(
      directory_.last(), [&](File& file) { write_checkpoint(file, state); }, durability_,
      rotates ? std::optional(directory_.previous()) : std::nullopt);
  if (rotates) previous_is_flushed_ = last_is_flushed_;
  last_is_flushed_ = durability_ == Durability::power_cut;
}

void RunWriter::set_holdouts(Holdouts holdouts) {
  const auto lock = acquire_lock();
  results_.holdouts = std::move(holdouts);
}

void RunWriter::write_video(std::int64_t step, std::string_view gif) {
  const auto lock = acquire_lock();
  make_directory(directory_.videos());
  write(directory_.video(step), gif);
}

void RunWriter::write_figures(const Value& figures) {
  const auto lock = acquire_lock();
  write(directory_.figures(), to_json(figures) + "\n");
}

void RunWriter::write_results(StopReason stop) {
  const auto lock = acquire_lock();
  results_.stop = stop;
  write(directory_.results(), to_indented_json(document()) + "\n");
  if (std::exchange(durability_, Durability::crash) == Durability::power_cut)
    flushed_at_ = Clock::now();
}

void RunWriter::fail(const std::string& cause) {
  // The writing thread may be stuck in the file system with the lock; then nothing can be written.
  const std::unique_lock lock(mutex_, std::chrono::system_clock::now() + 2s);
  if (!lock) throw Failure(cause);
  results_.stop = StopReason::error;
  results_.error = cause;
  try {
    write(directory_.results(), to_indented_json(document()) + "\n");
  } catch (const Failure& failure) {
    if (!cause.ends_with(failure.what())) results_.error += std::string("; and ") + failure.what();
  }
}

std::unique_lock<std::timed_mutex> RunWriter::acquire_lock() {
  std::unique_lock lock(mutex_);
  if (results_.stop == StopReason::error) throw Aborted();
  return lock;
}

void RunWriter::write(const Path& path, std::string_view bytes) const {
  directory_.require_claim();
  replace_file(path, bytes, durability_);
}

}  // namespace rltrain
