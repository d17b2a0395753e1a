#include "net/python/module.hpp"

#include <fmt/format.h>

#include "base/error.hpp"

namespace rltrain {

void PythonModule::require_trust() const {
  if (may_run) return;
  throw UsageError(
      fmt::format("this checkpoint's {} would run Python\n  if you know where it comes "
                  "from, give eval --trust, or load trust=True",
                  label));
}

ModuleHost::Lease PythonModule::lease(ModuleProcess* preferred) const {
  require_trust();
  ModuleHost::Lease lease = host->lease(preferred);
  if (!lease.process.knows(id())) lease.process.define(id(), recipe);
  return lease;
}

Value PythonModule::describe() const {
  require_trust();
  Value interface;
  blame([&] { interface = host->lease().process.define(id(), recipe); });
  return interface;
}

void PythonModule::blame(FunctionRef<void()> work) const try {
  work();
} catch (const Failure& failure) {
  throw Failure(fmt::format("{} failed: {}", label, failure.what()));
}

}  // namespace rltrain
