// Actors only step environments, and one learner makes every update (Espeholt et al., 2018). So
// there are no gradients to combine: what the threads share is a `RoundQueue`.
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
             "The most updates between a rollout's policy and learning from it; unset: one round's")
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
