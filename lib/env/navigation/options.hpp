// The `env.options` of Navigation-v0, and the part of them that Speaker-v0 has too.
#pragma once

#include "env/native.hpp"
#include "env/navigation/files.hpp"
#include "env/navigation/generated.hpp"

namespace rltrain::navigation {

/// The keys that say which routes and instructions there are.
struct DataOptions : Options {
  std::string split = "train";
  std::optional<double> train_fraction;
  std::size_t instruction_length = 80;
  std::size_t min_word_count = 1;
  FileOptions files;
  GeneratorOptions generator;

  void declare(Fields& fields) override;
  void validate(const std::string& path) const override;
  /// What both tasks' metadata share.
  static EnvMetadata metadata();
};

class NavigationOptions final : public TaskOptions {
 public:
  void declare(Fields& fields) override;
  void validate(const std::string& path) const override { data.validate(path); }
  EnvMetadata metadata() const override;
  std::unique_ptr<NativeEnvironment> create(std::size_t num_envs) const override;

  DataOptions data;
  std::size_t max_episode_steps = 35;
  std::size_t max_neighbors = 13;
  bool shuffle_instructions = false;
};

}  // namespace rltrain::navigation
