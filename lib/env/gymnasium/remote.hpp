#pragma once
#include "env/gymnasium/episode_journal.hpp"
#include "env/gymnasium/shards.hpp"

namespace rltrain {

/// A batch of Gymnasium or PettingZoo environments, in Python processes.
class RemoteEnvironment final : public Environment, Goals {
 public:
  /// `recipe` is described in factory.py.
  RemoteEnvironment(const EnvSource& source, const Value& recipe, std::size_t processes,
                    const EnvRequest& request);

  void reset(std::size_t env_index, Seed seed, const BatchStep& step) override;
  void step(const BatchStep& step) override;
  void truncate(std::size_t env_index, const BatchStep& step) override;
  /// With several agents, each metric is the mean over the agents that reported it.
  Value metrics(std::size_t env_index) override;
  std::string encode_video() override;
  Goals* goals() override { return has_goals_ ? this : nullptr; }

  bool defers_constants() const override { return true; }
  void set_constants(std::size_t env_index, std::span<const double> values) override;

  /// saving.py describes how. Only a whole batch can be loaded.
  bool can_save() const override { return can_save_; }
  std::string save(std::size_t env_index) const override;
  void load(std::size_t env_index, std::string_view state) override;
  Restoration finish_loading() override;

 private:
  void compute_rewards(const GoalQuery& query) override;
  /// Whether Python saves anything under this index. A vector environment has one state.
  bool has_state(std::size_t env_index) const;
  /// The number of copies in the vector environment that has this copy; or 1.
  std::size_t copies_in_state(std::size_t env_index) const;
  /// Asks each process, and returns the first answer that is not empty.
  std::string ask_all(Bridge::Request request) const;
  /// Takes the loaded journals' actions again. Returns why that failed, or nothing.
  std::string repeat_episodes();

  Shards shards_;
  bool has_goals_;
  bool reads_last_info_;  // Whether `metrics` also reports undeclared `info` entries.
  bool steps_together_;   // Whether each shard is one vector environment.
  bool is_shared_;
  std::size_t num_envs_;
  bool can_save_;
  std::vector<EpisodeJournal> journals_;  // By copy. Empty if no episode may be repeated.
  bool is_sound_ = true;                  // False if a step or a reset has failed.
  std::string obstacle_;                  // To an exact resume, as loading has found.
};

}  // namespace rltrain
