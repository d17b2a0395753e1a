// The Python processes that run the user's torch modules. torch_server.py is the other end, and
// documents the requests.
#pragma once

#include <list>
#include <map>
#include <memory>
#include <mutex>

#include "base/os/home_thread.hpp"
#include "bridge/bridge.hpp"

namespace rltrain {

/// One process. Hold `mutex` to use it.
class ModuleProcess {
 public:
  explicit ModuleProcess(std::string python) : python_(std::move(python)) {}

  /// Has the process build the module that the JSON `recipe` describes, and returns the module's
  /// interface. It does so once for each `id`, by which later requests name the module.
  const Value& define(std::uint64_t id, const std::string& recipe);
  /// The answer is valid until the next request.
  std::string_view ask(Bridge::Request request, std::string_view payload) {
    return bridge_->ask(request, payload);
  }

  std::mutex mutex;

 private:
  std::string python_;
  std::optional<HomeThread> home_;  // The process must outlive the thread that first needs it.
  std::optional<Bridge> bridge_;
  std::map<std::uint64_t, Value> interfaces_;
};

/// The processes of one interpreter and import path: as many as have been needed at once.
class ModuleHost {
 public:
  struct Lease {
    ModuleProcess& process;
    std::unique_lock<std::mutex> lock;
  };

  /// The host that is alive for these settings, or else a new one. It starts no process.
  static std::shared_ptr<ModuleHost> shared(const std::string& python, const Value& path);
  explicit ModuleHost(std::string python) : python_(std::move(python)) {}

  /// `preferred` if it is idle, or else any idle process, or else a new one.
  Lease lease(ModuleProcess* preferred = nullptr);

 private:
  std::string python_;
  std::mutex mutex_;
  std::list<ModuleProcess> processes_;
};

}  // namespace rltrain
