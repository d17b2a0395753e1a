#include "store/run_directory.hpp"

#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <ctime>
#include <thread>

#include "base/error.hpp"
#include "base/os/replace_file.hpp"
#include "base/text/strings.hpp"
#include "store/format.hpp"
#include "store/sweep_directory.hpp"

namespace rltrain {
namespace {

namespace fs = std::filesystem;

constexpr const char* lock_name = ".lock";
/// The Python package makes this folder before a run starts, for a class that no file defines.
constexpr const char* pickled_env_name = "pickled_env";
constexpr std::string_view step_prefix = "step-";

std::string timestamp() {
  const std::time_t now = std::time(nullptr);
  std::tm local{};
  ::localtime_r(&now, &local);
  std::array<char, 32> text{};
  return {text.data(), std::strftime(text.data(), text.size(), "%Y%m%d-%H%M%S", &local)};
}

/// None if the directory does not exist.
std::vector<Path> entries_of(const Path& directory) {
  if (!fs::is_directory(directory)) return {};
  return {fs::directory_iterator(directory), fs::directory_iterator()};
}

}  // namespace

RunDirectory RunDirectory::make_new(const Path& parent, const std::string& stem) {
  make_directories(parent);
  const std::string name = fmt::format("{}-{}", stem, timestamp());
  for (int attempt = 1;; ++attempt) {
    const Path path = parent / (attempt == 1 ? name : fmt::format("{}-{}", name, attempt));
    std::error_code cause;
    if (fs::create_directory(path, cause)) return RunDirectory(path);
    if (cause && cause != std::errc::file_exists) {
      throw Failure(fmt::format("cannot create {}: {}", path.string(), cause.message()));
    }
  }
}

void RunDirectory::claim() {
  if (fs::exists(path_) && !fs::is_directory(path_)) {
    throw UsageError(fmt::format("{} is a file, not a directory", path_.string()));
  }
  make_directories(path_);
  // A file rather than the directory itself, because NFS locks only what is open for writing.
  lock_.emplace(path_ / lock_name, O_RDWR | O_CREAT);
  // Retry, because `is_claimed` in another process holds the lock for a moment.
  for (int tries_left = 10; !lock_->try_lock(); --tries_left) {
    if (tries_left == 0)
      throw UsageError(fmt::format("{} is in use by a run that is still going", path_.string()));
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  lock_->truncate(0);
  fs::remove(stop_request());
}

void RunDirectory::require_claim() const {
  if (lock_->is_at_its_path()) return;
  throw Failure(fmt::format("{} was deleted or moved while this run was using it",
                            (path_ / lock_name).string()));
}

bool RunDirectory::is_claimed() const {
  try {
    return File(path_ / lock_name, O_RDONLY).is_locked();
  } catch (const Failure&) {
    return false;
  }
}

std::string RunDirectory::unfinished_status() const {
  if (is_claimed()) return "running";
  std::error_code absent;
  return fs::file_size(path_ / lock_name, absent) > 0 && !absent ? "failed" : "killed";
}

bool RunDirectory::holds_anything() const {
  return std::ranges::any_of(entries_of(path_), [this](const Path& entry) {
    return entry.filename() != lock_name && entry.filename() != pickled_env_name &&
           !(is_partial_file(entry) &&
             entry.filename().string().starts_with(config().filename().string()));
  });
}

bool RunDirectory::holds_run() const {
  const auto exists = [](const Path& path) {
    std::error_code unreadable;
    return fs::exists(path, unreadable);
  };
  return exists(last()) || exists(previous()) || (exists(config()) && exists(path_ / lock_name));
}

bool RunDirectory::owns(const Path& file) const {
  const std::array files{config(),  results(), metrics(),        events(),
                         figures(), log(),     path_ / lock_name};
  return std::ranges::count(files, file) > 0 && holds_run();
}

std::optional<Path> RunDirectory::sweep() const {
  const Path trials = fs::weakly_canonical(fs::absolute(path_)).parent_path().parent_path();
  const SweepDirectory sweep(trials.parent_path());
  return trials == sweep.trials() && sweep.holds_sweep() ? std::optional(sweep.path())
                                                         : std::nullopt;
}

std::string RunDirectory::step_name(std::int64_t step) {
  return fmt::format("checkpoints/{}{:012}.safetensors", step_prefix, step);
}

std::vector<std::int64_t> RunDirectory::saved_steps() const {
  std::vector<std::int64_t> steps;
  for (const Path& entry : entries_of(checkpoints())) {
    const std::string name = entry.filename();
    if (!name.starts_with(step_prefix)) continue;
    std::int64_t step = 0;
    std::from_chars(name.data() + step_prefix.size(), name.data() + name.size(), step);
    if (Path(step_name(step)).filename() == name) steps.push_back(step);
  }
  return steps;
}

void RunDirectory::remove_partial_files() const {
  for (const Path& directory : {path_, checkpoints(), videos()})
    rltrain::remove_partial_files(directory);
}

Value RunDirectory::read_results() const try {
  return read_document(results());
} catch (const NewerFormat&) {
  throw;
} catch (const Failure& failure) {
  throw Failure(fmt::format("{} ({} rebuilds it)", failure.what(),
                            sweep() ? "the same `rltrain sweep` command"
                                    : "`rltrain resume " + shell_quote(path_.string()) + "`"));
}

}  // namespace rltrain
