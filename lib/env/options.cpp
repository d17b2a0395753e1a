#include "env/options.hpp"

#include "env/native.hpp"

namespace rltrain {

void EnvOptions::declare_keys(Fields& fields) {
  declare_source(fields);
  fields.add("count", count, "Environments for each worker").at_least(1);
  preprocess.declare(fields);
  fields.section("delay", delay, "Makes training steps take time, to study stragglers");
}

const Family& environment_kinds() {
  static const Family family{{
      kind_of<NativeOptions>("native", "A task built into rltrain"),
  }};
  return family;
}

}  // namespace rltrain
