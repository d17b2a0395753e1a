#pragma once

#include <list>

#include "base/os/log.hpp"
#include "base/os/subprocess.hpp"
#include "store/run_directory.hpp"
#include "train/setup/config.hpp"

namespace rltrain {

/// A process for each entry of `log.to`, which runs tracker.py. It reads the run's own files, so
/// training never waits for it. Whatever goes wrong there is only a warning.
class Trackers {
 public:
  Trackers(const Config& config, const RunDirectory& directory, Log& log);

  /// Warns of any that has failed.
  void poll();
  /// Has them send what is left, and waits up to `seconds` for that.
  void finish(double seconds);

  static constexpr double usual_wait = 30;

 private:
  struct Tracker {
    Tracker(std::string name, Descriptor socket, const Subprocess::Launch& launch)
        : name(std::move(name)), socket(std::move(socket)), process(launch) {}

    std::string name;
    std::optional<Descriptor> socket;  // Closing it tells the process that the run has ended.
    Subprocess process;
  };

  void start(const std::string& name, const std::string& python);
  void warn(const std::string& name, std::string_view cause) const;

  Path directory_;
  Log& log_;
  std::list<Tracker> running_;
};

}  // namespace rltrain
