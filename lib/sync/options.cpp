#include "sync/options.hpp"

namespace rltrain {

void SyncOptions::declare_keys(Fields& fields) {
  fields.add("workers", workers, "Threads that step environments, in each process")
      .at_least(1)
      .at_most(4096);
  fields
      .add("timeout", timeout, "Seconds without a sign of life from a worker before the run fails")
      .above(0)
      .at_most(1e9);
}

// Each is defined in its strategy's file.
Kind barrier_kind(), allreduce_kind(), hogwild_kind(), locked_kind(), actor_learner_kind();

const Family& sync_kinds() {
  static const Family family{
      {barrier_kind(), allreduce_kind(), hogwild_kind(), locked_kind(), actor_learner_kind()}};
  return family;
}

}  // namespace rltrain
