#pragma once

#include "train/back_translation/speaker_runner.hpp"
#include "train/collect/collector_hook.hpp"

namespace rltrain {

/// Back-translation (Fried et al., 2018; Tan et al., 2019) for one worker. It replaces a share of
/// the episodes by new trajectories with a speaker's instructions. The speaker sees each through
/// the environmental dropout mask that the follower will draw for it.
///
/// Generated episode n depends only on the seed and n, so a checkpoint need not hold episodes that
/// are generated but not yet played.
class BackTranslator final : public CollectorHook {
 public:
  /// `plan` must have a speaker. `follower` runs its training environments.
  BackTranslator(const Plan& plan, Runner& follower, Seed seed, Heartbeat& heartbeat,
                 Recorder& recorder);

  /// Decides for every episode that is about to take its first step whether to replace it.
  void before_choices() override;
  /// Fills in the `generated_column`.
  void after_choices(Progress) override;
  bool counts(const Runner::Episode& episode) const override {
    return is_generated_[episode.env_index] == 0;
  }
  void on_episode_end(const Runner::Episode& episode) override;

  /// The speaker's prompt for generated episode `number`.
  SpeakerRunner::Prompt prompt(std::uint64_t number) const;
  void persist(const Archive& collector) override;

 private:
  Seed reset_seed(std::uint64_t number) const { return seed_ / "episode" / number; }
  const std::string& transcript(std::uint64_t number);

  const BackTranslationOptions& options_;
  Runner& follower_;
  Column<std::uint8_t> column_;
  Recorder& recorder_;
  Recorder::Metric generated_return_;
  Seed seed_;
  Names reserved_splits_;
  std::optional<DropoutSpec> dropout_;
  std::size_t view_width_;
  SpeakerRunner speaker_;

  Random random_;  // Decides which episodes are replaced.
  std::uint64_t generated_ = 0;
  std::vector<std::uint8_t> is_generated_;
  /// The speaker describes consecutive episodes in batches. This is the latest batch.
  std::optional<std::uint64_t> batch_number_;
  std::vector<std::string> batch_;
};

}  // namespace rltrain
