// The `env.options` of Navigation-v0.
#pragma once

#include "env/native.hpp"
#include "env/navigation/files.hpp"
#include "env/navigation/generated.hpp"

namespace rltrain::navigation {

class NavigationOptions final : public TaskOptions {
 public:
  void declare(Fields& fields) override;
  void validate(const std::string& path) const override;
  EnvMetadata metadata() const override;
  std::unique_ptr<NativeEnvironment> create(std::size_t num_envs) const override;

  std::string split = "train";
  std::size_t max_episode_steps = 35;
  std::size_t instruction_length = 80;
  std::size_t min_word_count = 1;
  std::size_t max_neighbors = 13;
  bool shuffle_instructions = false;
  FileOptions files;
  GeneratorOptions generator;
};

}  // namespace rltrain::navigation
