// Hindsight experience replay (Andrychowicz et al., 2017), with the `future` strategy: some of a
// batch's transitions get, as their goal, one that their episode went on to achieve.
//
// A step may also earn what its goals do not explain, such as a cost of wear or of a crash. That
// residual is kept:  relabelled reward = f(achieved, new goal) + reward - f(achieved, real goal).
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/error.hpp"
#include "rl/replay/replay.hpp"

namespace rltrain {
namespace {

/// Fails if the residuals are correlated with f, as when `step` adds a bonus for success or scales
/// f. Such residuals would be wrong for any other goal.
class ResidualCheck {
 public:
  void add(double f, double residual) {
    constexpr std::size_t enough_changes = 60;
    if (changes_ == enough_changes) return;
    changes_ += count_ > 0 && f != latest_ ? 1 : 0;
    latest_ = f;
    // Welford's updates.
    const double f_offset = f - f_mean_, residual_offset = residual - residual_mean_;
    ++count_;
    f_mean_ += f_offset / count_;
    residual_mean_ += residual_offset / count_;
    f_squares_ += f_offset * (f - f_mean_);
    residual_squares_ += residual_offset * (residual - residual_mean_);
    products_ += f_offset * (residual - residual_mean_);

    const double slope = products_ / f_squares_;
    if (changes_ < enough_changes || std::abs(slope) < 0.01 ||
        slope * products_ < 0.99 * residual_squares_)
      return;
    throw Failure(
        fmt::format("the rewards of step vary {:.3g} times as much with the goal as those of "
                    "compute_reward, so "
                    "hindsight would relabel them wrongly; put all that depends on the goal into "
                    "compute_reward",
                    1 + slope));
  }

 private:
  std::size_t changes_ = 0;
  double count_ = 0, latest_ = 0, f_mean_ = 0, residual_mean_ = 0;
  double f_squares_ = 0, residual_squares_ = 0, products_ = 0;
};

class Hindsight final : public BatchHook {
 public:
  Hindsight(double share, const ReplayBuffer& buffer, const ReplayContext& context)
      : buffer_(buffer),
        share_(share),
        goals_(*context.goals),
        columns_(goal_columns(context.spaces)),
        row_(context.spaces.observation_width()) {
    steps_left_.reserve(buffer.capacity());
    residuals_.reserve(buffer.capacity());
  }

  void process(const ReplayBuffer& buffer, const SampleSpec& spec, Random& random,
               ReplayBatch& batch) override {
    measure_residuals();
    relabelled_.clear();
    achieved_.reshape(0, columns_.achieved.size);
    for (std::size_t row = 0; row < batch.size(); ++row) {
      if (random.uniform() < share_) choose_goal(buffer, spec, random, {row, batch.indices[row]});
    }
    if (relabelled_.empty()) return;

    answer_queries();
    for (const Relabelled& transition : relabelled_) rewrite(buffer, spec, transition, batch);
  }

  void on_add(const ReplayBuffer& buffer, std::span<const ReplayIndex> written) override {
    for (const ReplayIndex& index : written) {
      if (buffer.slot_of(index) < steps_left_.size()) steps_left_[buffer.slot_of(index)] = 0;
    }
    for (const ReplayIndex& index : written) note_unmeasured(index);
  }

  void persist(const Archive& archive) override {
    // The saved residuals cover the first slots. Any later slots are still to be measured.
    const char* const name = "hindsight.residuals";
    if (!archive.is_loading()) measure_residuals();
    residuals_.resize(archive.is_loading() ? std::min(archive.size_of(name), slots()) : slots());
    archive.large_array(name, residuals_);
    for (std::size_t slot = residuals_.size(); slot < slots(); ++slot)
      note_unmeasured(buffer_.index_of(slot));
  }

 private:
  struct Relabelled {
    std::size_t row;
    ReplayIndex index;
    Range queries{};  // One for each step of the transition.
    /// If the last step really terminated: the index of its query under the real goal.
    std::optional<std::size_t> real_ending{};
  };

  std::size_t slots() const { return buffer_.longest_ring() * buffer_.num_envs(); }

  /// Residuals are measured in batches, but soon, since a curriculum may change f.
  void note_unmeasured(ReplayIndex index) {
    constexpr std::size_t batch = 256;
    if (unmeasured_.empty() || unmeasured_.back() != index) unmeasured_.push_back(index);
    if (unmeasured_.size() == batch) measure_residuals();
  }

  void measure_residuals() {
    residuals_.resize(slots());
    std::erase_if(unmeasured_, [&](ReplayIndex index) { return !buffer_.is_transition(index); });
    if (unmeasured_.empty()) return;
    achieved_.reshape(0, columns_.achieved.size);
    for (const ReplayIndex& index : unmeasured_) {
      const std::span<const float> goal = columns_.desired.of(buffer_.observation(index));
      goal_.assign(goal.begin(), goal.end());
      add_query(buffer_.observation(buffer_.later(index, 1)), goal_);
    }
    answer_queries();
    for (std::size_t i = 0; i < unmeasured_.size(); ++i) {
      const float residual = buffer_.reward(unmeasured_[i]) - static_cast<float>(rewards_[i]);
      residuals_[buffer_.slot_of(unmeasured_[i])] = residual;
      residual_check_.add(rewards_[i], residual);
    }
    unmeasured_.clear();
  }

  void answer_queries() {
    rewards_.resize(achieved_.view().rows);
    terminated_.assign(rewards_.size(), 0);
    goals_.compute_rewards({achieved_.view(), desired_.view(), rewards_, terminated_});
  }

  /// The steps from this one to its episode's latest observation, this one included.
  std::size_t steps_left(const ReplayBuffer& buffer, ReplayIndex index) {
    steps_left_.resize(buffer.longest_ring() * buffer.num_envs());
    // The search goes on from where it last stopped, and skips what later entries have found.
    std::uint32_t& known = steps_left_[buffer.slot_of(index)];
    while (buffer.is_transition(buffer.later(index, known)))
      known += std::max(steps_left_[buffer.slot_of(buffer.later(index, known))], 1U);
    return known;
  }

  void choose_goal(const ReplayBuffer& buffer, const SampleSpec& spec, Random& random,
                   Relabelled transition) {
    const auto observed = [&](std::size_t steps) {
      return buffer.observation(buffer.later(transition.index, steps));
    };
    const std::size_t left = steps_left(buffer, transition.index);
    const std::span<const float> reached = columns_.achieved.of(observed(1 + random.below(left)));
    goal_.assign(reached.begin(), reached.end());

    const std::size_t steps = std::min(spec.n_step, left);
    transition.queries = {achieved_.view().rows, steps};
    for (std::size_t step = 1; step <= steps; ++step) add_query(observed(step), goal_);
    if (buffer.terminates(buffer.later(transition.index, steps - 1))) {
      const std::span<const float> terminal = observed(steps);
      transition.real_ending = transition.queries.end();
      add_query(terminal, columns_.desired.of(terminal));
    }
    relabelled_.push_back(transition);
  }

  void add_query(std::span<const float> observation, std::span<const float> goal) {
    const std::size_t row = achieved_.view().rows;
    copy_row(columns_.achieved.of(observation),
             achieved_.reshape(row + 1, goal.size()).row(row).data());
    copy_row(goal, desired_.reshape(row + 1, goal.size()).row(row).data());
  }

  void rewrite(const ReplayBuffer& buffer, const SampleSpec& spec, const Relabelled& transition,
               ReplayBatch& batch) {
    const auto& [row, index, queries, real_ending] = transition;
    double reward = 0;
    double discount = 1;
    std::size_t steps = 0;
    bool terminated = false;
    for (; steps < queries.size && discount > 0 && !terminated; ++steps) {
      const std::size_t query = queries.offset + steps;
      // A termination that the real goal does not explain, such as a crash, holds under any goal.
      const bool stays_terminal =
          steps + 1 == queries.size && real_ending && terminated_[*real_ending] == 0;
      const float residual = residuals_[buffer.slot_of(buffer.later(index, steps))];
      reward += discount * spec.preprocessor.reward(rewards_[query] + residual);
      discount *= spec.gamma;
      terminated = terminated_[query] != 0 || stays_terminal;
    }
    batch.rewards[row] = static_cast<float>(reward);
    batch.discounts[row] = static_cast<float>(discount);
    batch.terminated[row] = terminated ? 1 : 0;
    batch.next_offsets[row] = steps;

    const auto write = [&](ReplayIndex entry, std::span<float> result) {
      std::ranges::copy(buffer.observation(entry), row_.begin());
      copy_row(desired_.view().row(transition.queries.offset), columns_.desired.of(row_).data());
      spec.preprocessor.observation(row_, result);
    };
    write(index, batch.observations.view().row(row));
    write(buffer.later(index, steps), batch.next_observations.view().row(row));
  }

  const ReplayBuffer& buffer_;
  double share_;  // The probability that a transition is relabelled.
  Goals& goals_;
  GoalColumns columns_;
  /// For each entry, a lower bound on `steps_left`. It only saves time, so checkpoints omit it.
  std::vector<std::uint32_t> steps_left_;

  std::vector<float> residuals_;  // For each entry.
  std::vector<ReplayIndex> unmeasured_;
  ResidualCheck residual_check_;

  std::vector<Relabelled> relabelled_;
  MatrixBuffer achieved_, desired_;
  std::vector<double> rewards_;
  std::vector<std::uint8_t> terminated_;
  std::vector<float> goal_, row_;
};

class HindsightOptions final : public SamplerOptions {
 public:
  void declare(Fields& fields) override {
    fields
        .add("hindsight", ratio_,
             "Hindsight experience replay: relabelled samples for each unchanged sample; 0 or "
             "unset: none")
        .at_least(0);
  }

  void install(Replay& replay, const ReplayContext& context) const override {
    if (!relabels_goals()) return;
    check(context.goals != nullptr && !context.is_recurrent, "goals, and a network without memory");
    replay.buffer.keep_terminal_observations();
    replay.hooks.push_back(
        std::make_unique<Hindsight>(*ratio_ / (*ratio_ + 1), replay.buffer, context));
  }

  std::size_t bytes_per_step() const override {
    return relabels_goals() ? sizeof(std::uint32_t) + sizeof(float) : 0;
  }
  bool relabels_goals() const override { return ratio_.value_or(0) > 0; }

 private:
  std::optional<double> ratio_;
};

}  // namespace

std::shared_ptr<SamplerOptions> hindsight_sampler() { return std::make_shared<HindsightOptions>(); }

}  // namespace rltrain
