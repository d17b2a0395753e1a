#include "provenance.hpp"

#include <fmt/format.h>

#include "base/os/machine.hpp"
#include "simd/kernels.hpp"

namespace rltrain {

/// Defined in a source that the build generates.
const char* build_commit();

std::string version_line() {
  return fmt::format("rltrain {} ({})", RLTRAIN_VERSION, build_commit());
}

Value provenance(const Names& command_line) {
  return Value::table({{"version", RLTRAIN_VERSION},
                       {"commit", build_commit()},
                       {"compiler", RLTRAIN_COMPILER},
                       {"cpu", cpu_name()},
                       {"cores", usable_cores()},
                       {"vector_target", simd::kernels().target},
                       {"command_line", Value::Array(command_line.begin(), command_line.end())}});
}

}  // namespace rltrain
