#include "store/find_runs.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <set>

#include "base/error.hpp"
#include "store/format.hpp"
#include "store/run_directory.hpp"
#include "store/sweep_directory.hpp"

namespace rltrain {
namespace {

namespace fs = std::filesystem;

/// A run that has lost its results.json still counts, so that its reader can report the loss.
bool is_run(const Path& path) {
  std::error_code unreadable;
  return fs::exists(RunDirectory(path).results(), unreadable) || RunDirectory(path).holds_run();
}

void search(const Path& path, InSweeps in_sweeps, std::vector<Path>& runs, Log& log) {
  if (::access(path.c_str(), R_OK | X_OK) != 0) {
    log.warn(fmt::format("{} is left out: {}", path.string(), std::strerror(errno)));
    return;
  }
  if (is_run(path)) {
    runs.push_back(path);
    return;
  }
  if (const SweepDirectory sweep(path);
      in_sweeps == InSweeps::winning_trial && sweep.holds_sweep()) {
    for (const Value& best : winners_of(sweep.read_summary()))
      search(sweep.trial(best.at("trial").string()), InSweeps::every_trial, runs, log);
    return;
  }
  std::vector<Path> below{fs::directory_iterator(path), fs::directory_iterator()};
  std::ranges::sort(below);
  for (const Path& entry : below) {
    // A link is followed only to a run, so that no loop of links can trap the search.
    if (fs::is_directory(fs::symlink_status(entry)) || is_run(entry))
      search(entry, in_sweeps, runs, log);
  }
}

}  // namespace

std::vector<Path> find_runs(const std::vector<Path>& paths, InSweeps in_sweeps, Log& log) {
  std::vector<Path> runs;
  for (const Path& path : paths) {
    if (!fs::is_directory(path))
      throw UsageError(fmt::format("{} is not a directory", path.string()));
    const std::size_t before = runs.size();
    search(path, in_sweeps, runs, log);
    if (runs.size() == before)
      throw UsageError(fmt::format("{} holds no run with results", path.string()));
  }
  std::set<Path> seen;
  std::erase_if(runs, [&](const Path& run) { return !seen.insert(fs::canonical(run)).second; });
  return runs;
}

}  // namespace rltrain
