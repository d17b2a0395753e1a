#include "store/sweep_directory.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/os/replace_file.hpp"
#include "store/format.hpp"

namespace rltrain {

bool SweepDirectory::holds_sweep() const {
  const auto exists = [](const Path& path) {
    std::error_code unreadable;
    return std::filesystem::exists(path, unreadable);
  };
  return exists(summary()) || (exists(trials()) && exists(table()) && exists(lock()));
}

// sweep.json is the first thing that a sweep writes, after its lock and what `auto` prepares.
void SweepDirectory::require_empty_or_sweep() const {
  if (!std::filesystem::exists(path_) || holds_sweep()) return;
  const auto is_preliminary = [this](const Path& entry) {
    return entry == lock() || entry == race() || entry == path_ / "pickled_env" ||
           is_partial_file(entry);
  };
  if (std::filesystem::is_directory(path_) &&
      std::ranges::all_of(std::filesystem::directory_iterator(path_), is_preliminary))
    return;
  throw UsageError(
      fmt::format("{} holds something other than a sweep: choose another --out", path_.string()));
}

Value SweepDirectory::read_summary() const try {
  return read_document(summary());
} catch (const NewerFormat&) {
  throw;
} catch (const Failure& failure) {
  throw Failure(fmt::format("{} (the same `rltrain sweep` command rebuilds it)", failure.what()));
}

Value::Array winners_of(const Value& summary) {
  if (!summary.at("best").is_null()) return {summary.at("best")};
  Value::Array winners;
  for (const Value& group : summary.at("groups").items()) {
    if (!group.at("best").is_null()) winners.push_back(group.at("best"));
  }
  return winners;
}

}  // namespace rltrain
