#include "net/python/host.hpp"

#include <cmath>
#include <map>

#include "base/bytes.hpp"
#include "base/text/json.hpp"

namespace rltrain {

const Value& ModuleProcess::define(std::uint64_t id, const std::string& recipe) {
  if (const auto known = interfaces_.find(id); known != interfaces_.end()) return known->second;
  const Bridge::Service service{
      .key = "network.python",
      .package = "torch",
      .modules = {"errors", "values", "loading", "torch_module", "torch_server"}};
  // In training the supervisor ends a stalled run, so the bridge needs no timeout of its own.
  if (!bridge_) home_.emplace([&] { bridge_.emplace(service, python_, INFINITY); });
  std::string request;
  pack(request, id);
  Value interface = parse_json(ask(Bridge::Request::define_module, request + recipe));
  return interfaces_[id] = std::move(interface);
}

std::shared_ptr<ModuleHost> ModuleHost::shared(const std::string& python, const Value& path) {
  static std::mutex mutex;
  static std::map<std::pair<std::string, std::string>, std::weak_ptr<ModuleHost>> hosts;
  const std::scoped_lock lock(mutex);
  std::weak_ptr<ModuleHost>& known = hosts[{python, to_json(path)}];
  std::shared_ptr<ModuleHost> host = known.lock();
  if (!host) known = host = std::make_shared<ModuleHost>(python);
  return host;
}

ModuleHost::Lease ModuleHost::lease(ModuleProcess* preferred) {
  if (preferred != nullptr) {
    if (std::unique_lock idle(preferred->mutex, std::try_to_lock); idle)
      return {*preferred, std::move(idle)};
  }
  const std::scoped_lock lock(mutex_);
  for (ModuleProcess& process : processes_) {
    if (std::unique_lock idle(process.mutex, std::try_to_lock); idle)
      return {process, std::move(idle)};
  }
  ModuleProcess& process = processes_.emplace_back(python_);
  return {process, std::unique_lock(process.mutex)};
}

}  // namespace rltrain
