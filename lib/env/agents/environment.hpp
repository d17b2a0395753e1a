// Environments in which several agents act, all at once or in turn.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <vector>

#include "base/matrix.hpp"
#include "base/random.hpp"
#include "base/value.hpp"
#include "rl/done_type.hpp"
#include "rl/spaces.hpp"

namespace rltrain {

struct Agent {
  std::string name;
  /// Agents with the same spaces share one object, since a state may have a part for each agent.
  std::shared_ptr<const Spaces> spaces;
};

/// All that may take part in an episode.
using Agents = std::vector<Agent>;

/// `make(spaces)` for each agent. It is called once for the agents that share their spaces.
template <class Make>
auto derive_from_spaces(const Agents& agents, Make make) {
  using Derived = decltype(make(*agents.front().spaces));
  std::map<const Spaces*, std::shared_ptr<const Derived>> made;
  std::vector<std::shared_ptr<const Derived>> all;
  for (const Agent& agent : agents) {
    std::shared_ptr<const Derived>& own = made[agent.spaces.get()];
    if (!own) own = std::make_shared<const Derived>(make(*agent.spaces));
    all.push_back(own);
  }
  return all;
}

/// One turn of a batch: the agents whose turn it is act, and each copy runs on until some agent
/// must act again. A seat is one agent in one copy. Each row is as wide as the widest agent needs,
/// and nothing is read or written for a copy that is not active.
struct Turn {
  std::size_t agent_count;

  // By copy.
  std::span<const std::uint8_t> active;
  /// The episode has ended. `has_turn` and `observations` are then those of the next one.
  std::span<std::uint8_t> is_over;

  // By seat.
  /// Says whose actions to take, and afterwards who acts next.
  std::span<std::uint8_t> has_turn;
  ConstMatrix actions;
  /// What has reached the agent since it was last told of any.
  std::span<double> rewards;
  /// Whether the agent has left. Every one that acted has done so by the episode's end. One that is
  /// cut out of turn has `abandoned`: what it sees then is no state that its policy is valued in.
  std::span<DoneType> dones;
  Matrix observations;        // Written for those who act next.
  Matrix final_observations;  // Written for those who were truncated.

  Range seats(std::size_t env_index) const { return {env_index * agent_count, agent_count}; }
};

/// The widths of a Turn's rows.
struct RowWidths {
  explicit RowWidths(const Agents& agents) {
    for (const auto& width : derive_from_spaces(agents, std::mem_fn(&Spaces::observation_width)))
      observation = std::max(observation, *width);
    for (const Agent& agent : agents) action = std::max(action, agent.spaces->action_width());
  }

  std::size_t observation = 0, action = 0;
};

/// Storage for a Turn.
struct TurnBuffers {
  TurnBuffers(const Agents& agents, std::size_t num_envs)
      : agent_count(agents.size()),
        active(num_envs, 1),
        is_over(num_envs),
        has_turn(num_envs * agent_count),
        rewards(has_turn.size()),
        dones(has_turn.size()) {
    const RowWidths widths(agents);
    actions.reshape(has_turn.size(), widths.action);
    observations.reshape(has_turn.size(), widths.observation);
    final_observations.reshape(has_turn.size(), widths.observation);
  }

  Turn view() {
    return {agent_count,
            active,
            is_over,
            has_turn,
            actions.view(),
            rewards,
            dones,
            observations.view(),
            final_observations.view()};
  }

  std::size_t agent_count;
  std::vector<std::uint8_t> active, is_over, has_turn;
  std::vector<double> rewards;
  std::vector<DoneType> dones;
  MatrixBuffer actions, observations, final_observations;
};

/// A batch of independent copies. Each depends only on its seed and its agents' actions. Errors are
/// thrown as Failure.
class MultiAgentEnvironment {
 public:
  virtual ~MultiAgentEnvironment() = default;

  virtual const Agents& agents() const = 0;
  /// Seeds one copy, for this episode and those that follow, and starts an episode. It writes only
  /// `has_turn` and `observations`.
  virtual void reset(std::size_t env_index, Seed seed, const Turn& turn) = 0;
  /// Takes a turn in every active copy. One whose episode ends is reset in the same call.
  virtual void step(const Turn& turn) = 0;
  /// The metrics of the copy's previous episode.
  virtual Value metrics(std::size_t /*env_index*/) { return Value::table(); }
  /// The first episode, if the batch was made with EnvRequest::records_video.
  virtual std::string encode_gif() { return {}; }

  virtual bool can_save() const { return true; }
  /// One copy's whole state. `load` can restore it at any index of a batch of the same task.
  virtual std::string save(std::size_t env_index) const = 0;
  virtual void load(std::size_t env_index, std::string_view state) = 0;
};

}  // namespace rltrain
