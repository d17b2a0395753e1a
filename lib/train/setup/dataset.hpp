#pragma once

#include "store/dataset/reader.hpp"
#include "train/setup/plan.hpp"

namespace rltrain {

/// One policy's files of [data], whose every row has been checked against its spaces.
class Dataset {
 public:
  /// Throws Failure.
  Dataset(const PolicyPlan& policy, const std::vector<Path>& paths);

  const std::vector<DatasetFile>& files() const { return files_; }
  std::size_t steps() const { return steps_; }
  std::size_t episodes() const { return episodes_; }
  /// The first part of the observation, if any, with a value outside its bounds.
  const std::string& stray_part() const { return stray_part_; }
  /// The smallest capacity of a replay buffer with `num_envs` rings that holds the whole dataset.
  std::size_t replay_capacity(std::size_t num_envs) const;

  /// Adds every step to an empty replay, in equal shares for its rings.
  void fill(Replay& replay) const;
  /// Merges the statistics of every step into `normalizers`.
  void update(Normalizers& normalizers, const PreprocessOptions& options, double gamma) const;

 private:
  /// The steps have their actions in the policy's form.
  void for_each_step(FunctionRef<void(const Transition&)> visit) const;

  Spaces spaces_;
  ActionScale action_scale_;
  std::vector<DatasetFile> files_;
  std::size_t steps_ = 0, episodes_ = 0;
  std::string stray_part_;
};

/// Reads the config's [data], if it has any, and records its checksum. With several policies, a
/// file that names its policy goes to that one, and any other file to all. Throws UsageError.
void attach_data(Plan& plan);

}  // namespace rltrain
