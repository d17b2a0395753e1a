// Prioritised replay (Schaul et al., 2016). A transition is sampled in proportion to
//     max(|its latest TD error|, floor)^priority,
// and a new transition gets the highest priority. With floor 1 and no importance weights, this is
// the loss-adjusted replay (LAP) of Fujimoto et al. (2020).
#include <algorithm>
#include <cfloat>
#include <cmath>

#include "base/error.hpp"
#include "rl/replay/replay.hpp"
#include "rl/replay/sum_tree.hpp"

namespace rltrain {
namespace {

class PrioritizedSampler final : public ReplaySampler {
 public:
  struct Settings {
    double exponent, floor;
    Schedule importance;
  };

  PrioritizedSampler(const Settings& settings, const ReplayBuffer& buffer)
      : settings_(settings), buffer_(buffer), priorities_(buffer.capacity()) {}

  void sample(const ReplayBuffer& buffer, const SampleSpec& spec, Random& random,
              ReplayBatch& batch) override {
    check(priorities_.sum() > 0, "a step in the replay");
    batch.indices.resize(spec.count);
    for (ReplayIndex& index : batch.indices)
      index = buffer.index_of(priorities_.find(random.uniform() * priorities_.sum()));
    weigh(batch, settings_.importance.at(spec.progress));
    buffer.gather(spec, batch);
  }

  void on_add(const ReplayBuffer& buffer, std::span<const ReplayIndex> written) override {
    const float highest = priorities_.max() > 0 ? priorities_.max() : priority_of(1);
    for (const ReplayIndex& index : written)
      priorities_.set(buffer.slot_of(index), buffer.is_transition(index) ? highest : 0);
  }

  void on_td_errors(const ReplayBatch& batch, std::span<const float> errors) override {
    for (std::size_t row = 0; row < errors.size(); ++row)
      priorities_.set(buffer_.slot_of(batch.indices[row]), priority_of(errors[row]));
  }

  void persist(const Archive& archive) override {
    priorities_.persist(archive.within("priorities"));
  }

 private:
  float priority_of(double error) const {
    const double priority = std::pow(std::max(error, settings_.floor), settings_.exponent);
    return static_cast<float>(std::clamp<double>(priority, FLT_MIN, FLT_MAX));
  }

  /// Importance weights: (1 / probability)^beta for each row, divided by the batch's largest
  /// weight.
  void weigh(ReplayBatch& batch, double beta) const {
    batch.weights.clear();
    if (beta == 0) return;
    for (const ReplayIndex& index : batch.indices)
      batch.weights.push_back(priorities_.at(buffer_.slot_of(index)));
    const double lowest = std::ranges::min(batch.weights);
    for (float& weight : batch.weights)
      weight = static_cast<float>(std::pow(lowest / weight, beta));
  }

  Settings settings_;
  const ReplayBuffer& buffer_;
  SumTree priorities_;
};

class PrioritizedOptions final : public SamplerOptions {
 public:
  void declare(Fields& fields) override {
    fields
        .add("priority", exponent_,
             "Prioritised replay's alpha: sample a step in proportion to abs(TD error)^alpha; 0 or "
             "unset: uniformly")
        .at_least(0)
        .at_most(1);
    fields.add("priority_floor", floor_, "The floor on abs(TD error); unset: 1e-6").above(0);
    fields
        .add("importance", importance_,
             "Prioritised replay's beta, the exponent of the importance weights; unset: from 0.4 "
             "to 1")
        .at_least(0)
        .at_most(1);
  }

  void install(Replay& replay, const ReplayContext&) const override {
    if (!is_on()) return;
    replay.sampler = std::make_unique<PrioritizedSampler>(
        PrioritizedSampler::Settings{*exponent_, floor_.value_or(1e-6),
                                     importance_.value_or(Schedule{.from = 0.4, .to = 1})},
        replay.buffer);
  }

  std::size_t bytes_per_step() const override { return is_on() ? SumTree::bytes_per_weight : 0; }

 private:
  bool is_on() const { return exponent_.value_or(0) > 0; }

  std::optional<double> exponent_, floor_;
  std::optional<Schedule> importance_;
};

}  // namespace

std::shared_ptr<SamplerOptions> prioritized_sampler() {
  return std::make_shared<PrioritizedOptions>();
}

}  // namespace rltrain
