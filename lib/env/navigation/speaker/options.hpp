// The `env.options` of Speaker-v0.
#pragma once

#include "env/navigation/options.hpp"

namespace rltrain::navigation {

class SpeakerOptions final : public TaskOptions {
 public:
  void declare(Fields& fields) override;
  void validate(const std::string& path) const override { data.validate(path); }
  EnvMetadata metadata() const override;
  std::unique_ptr<NativeEnvironment> create(std::size_t num_envs) const override;

  DataOptions data;
  std::size_t max_viewpoints = 8;
  std::size_t sectors = 1;
};

}  // namespace rltrain::navigation
