#include "output_file.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/error.hpp"
#include "store/run_directory.hpp"
#include "store/sweep_directory.hpp"

namespace rltrain {
namespace {

bool is_kept(const Path& path) {
  const RunDirectory run(path.parent_path());
  const SweepDirectory sweep(path.parent_path());
  const std::array own{run.config(), run.results(),  run.metrics(),
                       run.events(), run.drawings(), run.log()};
  return path.extension() == ".safetensors" ||
         (std::ranges::count(own, path) > 0 && run.holds_run()) ||
         (path == sweep.summary() && sweep.holds_sweep());
}

}  // namespace

void require_expendable(std::string_view option, const Path& path) {
  std::error_code absent;
  if (!is_kept(path) && !is_kept(std::filesystem::canonical(path, absent))) return;
  throw UsageError(fmt::format("{} {} would replace a checkpoint or a file of a run: name another",
                               option, path.string()));
}

}  // namespace rltrain
