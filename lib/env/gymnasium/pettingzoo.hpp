#pragma once

#include "env/gymnasium/python_options.hpp"

namespace rltrain {

class PettingZooOptions final : public PythonOptions {
 private:
  void declare_source(Fields& fields) override;
  Value recipe_for(const EnvRequest& request) const override;
};

}  // namespace rltrain
