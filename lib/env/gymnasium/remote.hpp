#pragma once
#include "env/gymnasium/shards.hpp"

namespace rltrain {

/// A batch of Gymnasium or PettingZoo environments, in Python processes.
class RemoteEnvironment final : public Environment, Goals {
 public:
  /// `recipe` is described in factory.py.
  RemoteEnvironment(const std::string& python, const Value& recipe, std::size_t processes,
                    const EnvRequest& request);

  void reset(std::size_t env_index, Seed seed, const BatchStep& step) override;
  void step(const BatchStep& step) override;
  void truncate(std::size_t env_index, const BatchStep& step) override;
  /// With several agents, each metric is the mean over the agents that reported it.
  Value metrics(std::size_t env_index) override;
  std::string encode_gif() override;
  Goals* goals() override { return has_goals_ ? this : nullptr; }

  bool defers_constants() const override { return true; }
  void set_constants(std::size_t env_index, std::span<const double> values) override;

  bool can_save() const override { return false; }
  std::string save(std::size_t) const override { return {}; }
  void load(std::size_t, std::string_view) override {}

 private:
  void compute_rewards(const GoalQuery& query) override;

  Shards shards_;
  bool has_goals_;
  bool reads_last_info_;  // Whether `metrics` also reports undeclared `info` entries.
  bool steps_together_;   // Whether each shard is one vector environment.
};

}  // namespace rltrain
