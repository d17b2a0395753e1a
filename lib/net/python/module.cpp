#include "net/python/module.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/text/json.hpp"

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
  if (&lease.process == preferred) return lease;
  const Names now = split(outline_of(lease.process.define(id(), recipe)), '\n');
  const Names saved = split(outline, '\n');
  if (now == saved) return lease;
  const auto [is, was] = std::ranges::mismatch(now, saved);
  throw Failure(fmt::format(
      "its code no longer fits the checkpoint, which has {} where the code has {}\n  restore the "
      "code, or start a new run with run.init_from",
      was != saved.end() ? *was : "nothing", is != now.end() ? *is : "nothing"));
}

std::string outline_of(const Value& interface) {
  Names lines{"an output of shape " + to_json(interface.at("output"))};
  for (const Value& tensor : interface.at("tensors").items()) {
    lines.push_back(fmt::format("the {} {} of shape {}",
                                tensor.at("role") == "buffer" ? "buffer" : "parameter",
                                tensor.at("name").string(), to_json(tensor.at("shape"))));
  }
  return join(lines, "\n");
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
