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

}  // namespace rltrain
