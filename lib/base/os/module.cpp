#include "base/os/module.hpp"

#include <dlfcn.h>
#include <fmt/format.h>

#include "base/error.hpp"
#include "base/os/installation.hpp"

namespace rltrain {
namespace {

Path module_path(std::string_view name) { return modules_directory() / fmt::format("{}.so", name); }

}  // namespace

bool has_module(std::string_view name) { return std::filesystem::exists(module_path(name)); }

void* module_symbol(std::string_view name, const char* symbol) {
  const Path path = module_path(name);
  if (!has_module(name)) {
    throw UsageError(fmt::format(
        "this build of rltrain has no {} module: {} does not exist\n  `make` builds every module",
        name, path.string()));
  }
  void* library = ::dlopen(path.c_str(), RTLD_LAZY | RTLD_LOCAL);
  void* address = library != nullptr ? ::dlsym(library, symbol) : nullptr;
  if (address == nullptr) {
    throw Failure(fmt::format("cannot load the {} module: {}", name, ::dlerror()));
  }
  return address;
}

}  // namespace rltrain
