#pragma once

#include "env/options.hpp"
#include "env/working_directory.hpp"

namespace rltrain {

class PluginOptions final : public EnvOptions {
 public:
  std::string foreign_code() const override;
  EnvMetadata metadata() const override { return {.has_undeclared_metrics = true}; }
  Value start_settings() const override;

 private:
  void declare_source(Fields& fields) override;
  std::unique_ptr<Environment> create_bare(const EnvRequest& request) const override;

  std::optional<Path> library_;
  std::optional<std::string> written_id_;
  Value options_ = Value::table();
  WorkingDirectory working_directory_;
};

}  // namespace rltrain
