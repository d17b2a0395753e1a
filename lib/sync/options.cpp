#include "sync/options.hpp"

#include "sync/hogwild.hpp"
#include "sync/lock_step.hpp"
#include "sync/locked.hpp"

namespace rltrain {

void SyncOptions::declare_keys(Fields& fields) {
  fields.add("workers", workers, "Threads in each process").at_least(1).at_most(4096);
  fields
      .add("timeout", timeout, "Seconds without a sign of life from a worker before the run fails")
      .above(0)
      .at_most(1e9);
}

const Family& sync_kinds() {
  static const Family family{{
      kind_of<LockStepOptions>("barrier", "Workers average their gradients and step together"),
      kind_of<AllreduceOptions>("allreduce", "The same over the ranks of mpiexec or srun"),
      kind_of<HogwildOptions>("hogwild",
                              "Each worker steps the shared parameters when ready, with no lock"),
      kind_of<LockedOptions>("locked", "The same under a lock, so no update is torn or lost"),
  }};
  return family;
}

}  // namespace rltrain
