#pragma once

#include "env/options.hpp"
#include "env/working_directory.hpp"

namespace rltrain {

inline constexpr const char* default_python = "python3";

class GymnasiumOptions final : public EnvOptions {
 public:
  std::string foreign_code() const override;
  Value start_settings() const override;

 private:
  void declare_source(Fields& fields) override;
  std::unique_ptr<Environment> create_bare(const EnvRequest& request) const override;
  VideoRecorder record_bare_video(double timeout) const override;

  /// What Python needs to make one environment.
  Value recipe() const;
  /// `python_`, as a path if it is a name that `python_directory_` has.
  std::string interpreter() const;

  Value options_ = Value::table();
  Value::Array wrappers_;
  std::string python_ = default_python;
  std::optional<Path> python_directory_;
  WorkingDirectory working_directory_;
  std::vector<Path> path_;
  std::optional<bool> find_masks_, seed_globals_;
  std::size_t processes_ = 1;
};

}  // namespace rltrain
