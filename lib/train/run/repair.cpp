#include "train/run/repair.hpp"

#include <fmt/format.h>

#include "base/os/replace_file.hpp"
#include "store/checkpoint.hpp"
#include "store/format.hpp"

namespace rltrain {
namespace {

namespace fs = std::filesystem;

/// Why `action` failed, or nothing if it did not. A file of a newer format is not damaged.
std::optional<std::string> damage_in(const std::function<void()>& action) {
  try {
    action();
  } catch (const NewerFormat&) {
    throw;
  } catch (const Failure& failure) {
    return failure.what();
  }
  return std::nullopt;
}

void require_weights_of_step(std::string_view bytes, const Path& path, std::int64_t step) {
  const Checkpoint checkpoint = decode_checkpoint(bytes, path.string());
  const auto cause = checkpoint.step != step ? "it is from another step"
                                             : damage_in([&] { require_finite(checkpoint); });
  if (cause) throw Failure(fmt::format("cannot use checkpoint {}: {}", path.string(), *cause));
}

}  // namespace

Value read_results_to_resume(const RunDirectory& directory, Log& log) {
  Value results;
  if (const auto damage = damage_in([&] { results = read_document(directory.results()); })) {
    log.warn(fmt::format("{}; it is rebuilt from the checkpoint", *damage));
    return {};
  }
  results.set("directory", directory.path().string());
  return results;
}

void repair_config(const RunDirectory& directory, Log& log) {
  const Path path = directory.config();
  std::string text = fs::exists(path) ? read_file(path) : "";
  // After a power cut, a file's lost end may read as zeros.
  text.erase(text.find_last_not_of('\0') + 1);

  for (const Path& source : {directory.last(), directory.previous(), directory.best()}) {
    std::string saved;
    if (damage_in([&] { saved = read_checkpoint(source).config; })) continue;
    if (text.size() >= saved.size() || !saved.starts_with(text)) return;
    replace_file(path, saved);
    return log.warn(fmt::format("{} was missing or cut short; it is rebuilt from {}", path.string(),
                                source.string()));
  }
}

void repair_checkpoints(const RunDirectory& directory, const Value& results, Log& log) {
  if (const auto damage = damage_in([&] { read_sound_checkpoint(directory.last()); }))
    log.warn(fmt::format("{}; training this run further would start from {}", *damage,
                         directory.previous().string()));

  const Value* recorded = results.find_path("best.step");
  if (recorded == nullptr) return;
  const std::int64_t step = recorded->integer();
  const auto damage = damage_in(
      [&] { require_weights_of_step(read_file(directory.best()), directory.best(), step); });
  if (!damage) return;

  for (const Path& source : {directory.path() / RunDirectory::step_name(step), directory.last()}) {
    std::string bytes;
    const auto take_copy = [&] {
      bytes =
          source == directory.last() ? embedded_best(read_checkpoint(source)) : read_file(source);
      require_weights_of_step(bytes, source, step);
    };
    if (damage_in(take_copy)) continue;
    replace_file(directory.best(), bytes);
    return log.warn(fmt::format("{}; it is rebuilt from {}", *damage, source.string()));
  }
  throw Failure(fmt::format(
      "{}, and no copy of it is left; `rltrain best` finds the next best checkpoint", *damage));
}

}  // namespace rltrain
