// IMPALA's architecture (Espeholt et al., 2018): actors only step environments, and one learner
// makes every update. There are no gradients to combine; the threads share a `RoundQueue`.
#include "sync/lock_step.hpp"
#include "sync/options.hpp"

namespace rltrain {
namespace {

class ActorLearnerOptions final : public SyncOptions {
 public:
  void declare_keys(Fields& fields) override {
    SyncOptions::declare_keys(fields);
    fields
        .add("max_lag", max_lag,
             "Maximum policy lag, in updates, between collecting a rollout and learning from it; "
             "unset: one round")
        .at_least(0);
  }

  std::unique_ptr<SyncGroup> create(const SyncContext& context) const override {
    return make_single_learner(context);
  }
  bool is_lock_step() const override { return true; }
  bool repeats(std::size_t) const override { return true; }
  bool has_actors() const override { return true; }
};

}  // namespace

Kind actor_learner_kind() {
  return kind_of<ActorLearnerOptions>("actor_learner",
                                      "Workers only act, while one more thread learns");
}

}  // namespace rltrain
