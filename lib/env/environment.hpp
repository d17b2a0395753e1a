#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <set>
#include <span>
#include <string>
#include <string_view>

#include "base/matrix.hpp"
#include "base/random.hpp"
#include "base/spaces.hpp"
#include "base/value.hpp"
#include "rl/ending.hpp"

namespace rltrain {

/// One step of a batch, with a row or an element for each slot. The results point straight into
/// the caller's rollout. Nothing is read or written for a slot that is not active.
struct BatchStep {
  std::span<const std::uint8_t> active;
  ConstMatrix actions;  // Within the action space: see Spaces::to_environment.
  std::span<double> rewards;
  std::span<Ending> endings;
  Matrix observations;        // After an ending, the first of the next episode.
  Matrix final_observations;  // After an ending, the last of the episode; otherwise untouched.
};

using Places = std::set<std::string>;

inline bool overlap(const Places& a, const Places& b) {
  return std::ranges::any_of(a, [&](const std::string& place) { return b.contains(place); });
}

/// A finite set, such as a dataset's split, of which each item starts one episode.
struct Items {
  std::size_t count = 0;
  /// Without them there is nothing to learn or to score.
  bool has_goals = true;
  /// The places in which the items lie, other than those that are meant for training.
  Places unseen_places{};
  /// The named sets that it joins.
  std::set<std::string> parts{};
};

/// What an environment with items can tell of an episode, as JSON.
enum class Account { trajectory, drawing };

/// A batch of independent copies of one task, in slots. What a slot does depends only on its seed
/// and its actions. Whatever goes wrong in it is a Failure.
class Environment {
 public:
  virtual ~Environment() = default;

  virtual const Spaces& spaces() const = 0;
  /// Seeds the slot, for this episode and those that follow, and starts an episode.
  virtual void reset(std::size_t slot, Seed seed, std::span<float> observation) = 0;
  /// A slot whose episode ends starts the next at once.
  virtual void step(const BatchStep& step) = 0;
  /// Named numbers about the episode that the slot has just left, by an ending or a reset.
  virtual Value metrics(std::size_t /*slot*/) { return Value::table(); }

  /// Null if its episodes are not a finite set; the next two are then never called.
  virtual const Items* items() const { return nullptr; }
  /// The slot's next reset starts this item, rather than a random one.
  virtual void select(std::size_t /*slot*/, std::size_t /*item*/) {}
  /// Of the same episode as `metrics`.
  virtual Value account(std::size_t /*slot*/, Account) { return {}; }

  virtual bool can_save() const { return true; }
  /// Everything that decides the slot's future, in a form that `load` takes into any slot.
  virtual std::string save(std::size_t slot) const = 0;
  virtual void load(std::size_t slot, std::string_view state) = 0;
};

/// Passes everything on to another environment, except what it overrides.
class Wrapper : public Environment {
 public:
  explicit Wrapper(std::unique_ptr<Environment> inner) : inner_(std::move(inner)) {}

  const Spaces& spaces() const override { return inner_->spaces(); }
  void reset(std::size_t slot, Seed seed, std::span<float> observation) override {
    inner_->reset(slot, seed, observation);
  }
  void step(const BatchStep& step) override { inner_->step(step); }
  Value metrics(std::size_t slot) override { return inner_->metrics(slot); }
  const Items* items() const override { return inner_->items(); }
  void select(std::size_t slot, std::size_t item) override { inner_->select(slot, item); }
  Value account(std::size_t slot, Account kind) override { return inner_->account(slot, kind); }
  bool can_save() const override { return inner_->can_save(); }
  std::string save(std::size_t slot) const override { return inner_->save(slot); }
  void load(std::size_t slot, std::string_view state) override { inner_->load(slot, state); }

 private:
  std::unique_ptr<Environment> inner_;
};

}  // namespace rltrain
