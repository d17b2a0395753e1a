#pragma once

#include "env/gymnasium/shards.hpp"

namespace rltrain {

/// A batch of PettingZoo environments, in Python processes. agent_batch.py is the other end.
class RemoteAgents final : public MultiAgentEnvironment {
 public:
  RemoteAgents(const std::string& python, const Value& recipe, std::size_t processes,
               const EnvRequest& request);

  const Agents& agents() const override { return agents_; }
  void reset(std::size_t env_index, Seed seed, const Turn& turn) override;
  void step(const Turn& turn) override;
  /// Each is the mean over the agents that reported it.
  Value metrics(std::size_t env_index) override;
  std::string encode_gif() override;

  bool can_save() const override { return false; }
  std::string save(std::size_t env_index) const override;
  void load(std::size_t env_index, std::string_view state) override;

 private:
  Shards shards_;
  Agents agents_;
};

}  // namespace rltrain
