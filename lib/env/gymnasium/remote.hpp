#pragma once

#include <deque>

#include "env/gymnasium/bridge.hpp"
#include "env/gymnasium/shared_step.hpp"
#include "env/options.hpp"

namespace rltrain {

/// A batch that is sharded over Python processes, which step in parallel.
class RemoteEnvironment final : public Environment, Goals {
 public:
  /// `recipe` is described in factory.py.
  RemoteEnvironment(const std::string& python, Value recipe, std::size_t processes,
                    const EnvRequest& request);
  ~RemoteEnvironment() override;

  const Spaces& spaces() const override { return spaces_; }
  void reset(std::size_t env_index, Seed seed, std::span<float> observation) override;
  void step(const BatchStep& step) override;
  Value metrics(std::size_t env_index) override;
  Goals* goals() override { return has_goals_ ? this : nullptr; }

  bool defers_constants() const override { return true; }
  void set_constants(std::size_t env_index, std::span<const double> values) override;

  bool can_save() const override { return false; }
  std::string save(std::size_t env_index) const override;
  void load(std::size_t env_index, std::string_view state) override;

  Bridge& first_bridge() { return shards_.front().bridge; }

 private:
  struct Shard {
    Shard(const std::string& python, double timeout, Range envs)
        : bridge(python, timeout), envs(envs) {}

    Bridge bridge;
    Range envs;
    std::unique_ptr<SharedStep> shared;
  };

  void compute_rewards(const GoalQuery& query) override;
  void open(const std::string& python, Value recipe, std::size_t processes,
            const EnvRequest& request);
  /// The environment's shard, and its index there.
  std::pair<Shard&, std::uint32_t> find(std::size_t env_index);

  std::deque<Shard> shards_;
  Spaces spaces_;
  Names declared_metrics_;
  bool has_goals_ = false;
  bool reads_last_info_;  // Whether `metrics` has more than the declared ones.
  bool steps_together_;   // Whether each shard is one vector environment.
};

}  // namespace rltrain
