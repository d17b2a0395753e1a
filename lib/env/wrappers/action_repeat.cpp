#include "base/bytes.hpp"
#include "env/step_buffers.hpp"
#include "env/wrappers/wrappers.hpp"

namespace rltrain {
namespace {

/// An agent that is repeating its action is not shown its turn. One step of this wrapper takes
/// inner turns until some agent must choose anew.
class ActionRepeat final : public Wrapper {
 public:
  ActionRepeat(std::unique_ptr<Environment> inner, std::size_t num_envs, std::size_t times)
      : Wrapper(std::move(inner)),
        times_(times),
        layouts_(derive_from_spaces(agents(), std::mem_fn(&Spaces::row_layout))),
        inner_(agents(), num_envs),
        repeats_left_(inner_.has_turn.size()) {}

  void reset(std::size_t env_index, Seed seed, const BatchStep& step) override {
    Wrapper::reset(env_index, seed, step);
    step.for_each_seat(env_index, [&](std::size_t seat, std::size_t) {
      inner_.has_turn[seat] = step.has_turn[seat];
      repeats_left_[seat] = 0;
    });
  }

  void step(const BatchStep& step) override {
    step.for_each_seat([&](std::size_t seat, std::size_t) {
      step.rewards[seat] = 0;
      step.dones[seat] = DoneType::none;
      if (step.has_turn[seat] == 0) return;
      copy_row(step.actions.row(seat), inner_.actions.view().row(seat).data());
      inner_.has_turn[seat] = 1;
      repeats_left_[seat] = times_;
    });
    BatchStep turn = inner_.view();
    turn.endings = step.endings;
    turn.observations = step.observations;
    turn.final_observations = step.final_observations;
    std::ranges::copy(step.active, inner_.active.begin());
    while (std::ranges::any_of(inner_.active, std::identity())) {
      turn.for_each_seat(
          [&](std::size_t seat, std::size_t) { repeats_left_[seat] -= turn.has_turn[seat]; });
      Wrapper::step(turn);
      for (std::size_t env_index = 0; env_index < turn.active.size(); ++env_index) {
        if (turn.active[env_index] != 0 && pass_on(env_index, turn, step))
          inner_.active[env_index] = 0;
      }
    }
  }

  void truncate(std::size_t env_index, const BatchStep& step) override {
    BatchStep turn = step;
    turn.has_turn = inner_.has_turn;
    Wrapper::truncate(env_index, turn);
  }

  // A single agent is never in mid-repeat between two steps, so it has no state.
  std::string save(std::size_t env_index) const override {
    std::string state;
    if (agents().size() > 1) {
      pack_all(state, seats_of(env_index).of(repeats_left_));
      pack_all(state, seats_of(env_index).of(inner_.has_turn));
      pack_all(state, inner_.actions.view().slice(seats_of(env_index)).flat());
    }
    return state + Wrapper::save(env_index);
  }

  void load(std::size_t env_index, std::string_view state) override {
    if (agents().size() > 1) {
      unpack_all(state, seats_of(env_index).of(repeats_left_));
      unpack_all(state, seats_of(env_index).of(inner_.has_turn));
      unpack_all(state, inner_.actions.view().slice(seats_of(env_index)).flat());
    }
    Wrapper::load(env_index, state);
  }

 private:
  /// Adds an inner turn's results to the outer step. Returns whether some agent must now choose.
  bool pass_on(std::size_t env_index, const BatchStep& turn, const BatchStep& step) {
    bool must_choose = false;
    turn.for_each_seat(env_index, [&](std::size_t seat, std::size_t agent) {
      step.rewards[seat] += turn.rewards[seat];
      if (turn.dones[seat] != DoneType::none) {
        step.dones[seat] = turn.dones[seat];
        repeats_left_[seat] = 0;
      }
      const bool chooses =
          turn.has_turn[seat] != 0 && (repeats_left_[seat] == 0 || is_forbidden(turn, seat, agent));
      step.has_turn[seat] = chooses ? 1 : 0;
      must_choose |= chooses;
    });
    // Even if nobody can act, the caller must get the step, and report that.
    return must_choose ||
           std::ranges::none_of(turn.seats(env_index).of(turn.has_turn), std::identity());
  }

  bool is_forbidden(const BatchStep& turn, std::size_t seat, std::size_t agent) const {
    const Spaces& spaces = *agents()[agent].spaces;
    if (!spaces.has_action_mask) return false;
    const float* mask =
        (*layouts_[agent])[Role::action_mask].of(turn.observations.row(seat)).data();
    const float* action = turn.actions.row(seat).data();
    for (const ActionPart& part : spaces.action) {
      if (part.is_discrete() && mask[static_cast<std::int64_t>(*action) - part.start] == 0)
        return true;
      mask += part.choices;
      action += part.width();
    }
    return false;
  }

  std::size_t times_;
  std::vector<std::shared_ptr<RowLayout>> layouts_;  // By agent.
  StepBuffers inner_;                                // Its `actions` are the repeated ones.
  std::vector<std::uint64_t> repeats_left_;          // By seat.
};

}  // namespace

std::unique_ptr<Environment> repeat_actions(std::unique_ptr<Environment> inner,
                                            std::size_t num_envs, std::size_t times) {
  return std::make_unique<ActionRepeat>(std::move(inner), num_envs, times);
}

}  // namespace rltrain
