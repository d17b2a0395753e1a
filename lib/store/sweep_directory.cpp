#include "store/sweep_directory.hpp"

#include <fmt/format.h>

#include "store/format.hpp"

namespace rltrain {

bool SweepDirectory::holds_sweep() const {
  const auto exists = [](const Path& path) {
    std::error_code unreadable;
    return std::filesystem::exists(path, unreadable);
  };
  return exists(summary()) || (exists(trials()) && exists(table()) && exists(lock()));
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
