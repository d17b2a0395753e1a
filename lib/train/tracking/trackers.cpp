#include "train/tracking/trackers.hpp"

#include <fmt/format.h>

#include <thread>

#include "base/clock.hpp"
#include "base/embedded.hpp"
#include "base/error.hpp"
#include "bridge/settings.hpp"

namespace rltrain {

Trackers::Trackers(const Config& config, const RunDirectory& directory, Log& log)
    : directory_(directory.path()), log_(log) {
  for (const std::string& name : config.log.to.value_or(Names())) try {
      start(name, config.log.python.value_or(config.env->is_remote() ? config.env->interpreter()
                                                                     : default_python));
    } catch (const Failure& failure) {
      warn(name, failure.what());
    }
}

void Trackers::start(const std::string& name, const std::string& python) {
  const std::optional<Path> program = find_program(python);
  if (!program) throw Failure(fmt::format("there is no Python at '{}'; set log.python", python));
  // Nothing in the working directory may shadow an import, such as the folder that wandb makes.
  constexpr const char* bootstrap =
      "import sys; sys.path[:] = filter(None, sys.path); exec(sys.argv.pop(1))";
  auto [ours, theirs] = make_socket_pair();
  running_.emplace_back(
      name, std::move(ours),
      Subprocess::Launch{.command = {*program, "-c", bootstrap,
                                     std::string(embedded_file("train/tracking/tracker.py")), name,
                                     directory_, RunDirectory(directory_).sweep().value_or(""),
                                     std::to_string(theirs.number())},
                         .environment = environment_variables(),
                         .shared_descriptors = {theirs.number()}});
}

void Trackers::warn(const std::string& name, std::string_view cause) const {
  log_.warn(fmt::format("{} lacks part of this run, which `rltrain resume` sends again: {}", name,
                        cause));
}

void Trackers::poll() {
  running_.remove_if([this](Tracker& tracker) {
    const std::optional<int> status = tracker.process.poll();
    if (status.value_or(0) == 0) return status.has_value();
    const std::string_view errors = trim(tracker.process.errors());
    warn(tracker.name, *status == 1 ? std::string(errors.substr(errors.rfind('\n') + 1))
                                    : "its process " + describe_exit(*status));
    return true;
  });
}

void Trackers::finish(double seconds) {
  constexpr double silent_seconds = 2;
  for (Tracker& tracker : running_) tracker.socket.reset();
  const Clock::time_point start = Clock::now();
  bool has_announced = false;
  for (poll(); !running_.empty() && seconds_between(start, Clock::now()) < seconds; poll()) {
    if (seconds_between(start, Clock::now()) > silent_seconds &&
        !std::exchange(has_announced, true))
      log_.info(fmt::format("waiting up to {} s for {}", seconds, running_.front().name));
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
  for (const Tracker& tracker : running_)
    warn(tracker.name, fmt::format("it did not finish within {} s", seconds));
  running_.clear();
}

}  // namespace rltrain
