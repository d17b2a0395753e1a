#pragma once

#include "env/options.hpp"

namespace rltrain {

inline constexpr const char* default_python = "python3";

class GymnasiumOptions final : public EnvOptions {
 public:
  std::string foreign_code() const override;

 private:
  void declare_source(Fields& fields) override;
  std::unique_ptr<Environment> create_bare(const EnvRequest& request) const override;
  VideoRecorder record_bare_video(double timeout) const override;

  /// What Python needs to make one environment.
  Value recipe() const;

  Value options_ = Value::table();
  Value::Array wrappers_;
  std::string python_ = default_python;
  std::vector<Path> path_;
  std::size_t processes_ = 1;
};

}  // namespace rltrain
