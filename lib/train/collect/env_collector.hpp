#pragma once

#include "train/collect/back_translator.hpp"
#include "train/collect/collector.hpp"

namespace rltrain {

/// Collects from an environment of one agent.
class EnvCollector final : public Collector {
 public:
  /// `worker` counts over all ranks.
  EnvCollector(const Plan& plan, std::size_t worker, WorkerContext context, Recorder& recorder);

  const Rollout& rollout(std::size_t) const override { return runner_.rollout; }
  Goals* goals() override { return runner_.environment().goals(); }
  void persist(const Archive& archive) override;
  bool resumes_exactly() const override { return runner_.can_save(); }

 private:
  void start_episodes(Seed seed) override;
  void start_round(Progress progress) override;
  void choose_actions(const Round& round) override;
  void take_actions() override;
  bool may_end_round() const override;
  std::size_t end_round() override;

  void set_progress(Progress progress);
  void record(const EnvRunner::Episode& episode);

  EnvRoles roles_;
  EnvRunner runner_;
  std::unique_ptr<Actor> actor_;
  std::optional<BackTranslator> back_translator_;
  Recorder::Metric generated_return_{};  // Only with a back-translator.
  std::vector<std::pair<Schedule, Recorder::Metric>> curriculum_;
  Progress progress_;  // As the environment was last told.
};

}  // namespace rltrain
