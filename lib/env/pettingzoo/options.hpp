#pragma once

#include "env/gymnasium/python_options.hpp"

namespace rltrain {

class PettingZooOptions final : public PythonOptions {
 public:
  EnvMetadata metadata() const override { return {.is_multi_agent = true}; }

 private:
  void declare_source(Fields& fields) override;
  std::unique_ptr<MultiAgentEnvironment> create_bare_multi_agent(
      const EnvRequest& request) const override;
  Value recipe_for(const EnvRequest& request) const override;
};

}  // namespace rltrain
