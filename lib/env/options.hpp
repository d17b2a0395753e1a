// The [env] table.
#pragma once

#include <functional>
#include <memory>

#include "config/family.hpp"
#include "env/environment.hpp"
#include "env/wrappers/delay.hpp"
#include "rl/preprocessor.hpp"

namespace rltrain {

struct EnvRequest {
  std::size_t num_envs = 1;
  /// Seconds that another process may take to answer.
  double timeout = 300;
};

/// An environment of one environment whose first episode is drawn as it goes.
struct VideoRecorder {
  std::unique_ptr<Environment> environment;
  /// That episode as a GIF, while the environment lives.
  std::function<std::string()> encode_gif;
};

/// What is known of an environment without creating it.
struct EnvMetadata {
  /// The values of `options.split` that it has of its own, if any.
  Names splits{};
  /// Those that a run scores unless told otherwise. The last picks the best checkpoint.
  Names usual_splits{};
  Names metrics{};
  /// Those of `metrics` for which lower is better.
  Names cost_metrics{};
  /// If not, an action means something else at each step.
  bool can_repeat_actions = true;
};

class EnvOptions : public KindOptions {
 public:
  void declare_keys(Fields& fields) final;
  void validate(const std::string& path) const final;

  /// With the wrappers. Throws KeyError if the table names what does not exist, or else Failure.
  std::unique_ptr<Environment> create(const EnvRequest& request) const;
  VideoRecorder record_video(double timeout) const;

  /// The code from outside rltrain that `create` would run, for a person to judge. Empty if none.
  virtual std::string foreign_code() const { return ""; }
  virtual EnvMetadata metadata() const { return {}; }
  /// Whether episodes may have metrics of the environment's own naming.
  bool has_own_metrics() const { return !foreign_code().empty() || !metadata().metrics.empty(); }

  std::string id;
  std::size_t count = 1;
  std::size_t action_repeat = 1;
  std::optional<std::size_t> time_limit;
  std::size_t frame_stack = 1;
  PreprocessOptions preprocess;
  DelayOptions delay;

 protected:
  virtual VideoRecorder record_bare_video(double timeout) const;

 private:
  /// `id`, `options` and whatever else says where the environment comes from.
  virtual void declare_source(Fields& fields) = 0;
  virtual std::unique_ptr<Environment> create_bare(const EnvRequest& request) const = 0;

  std::unique_ptr<Environment> wrap(std::unique_ptr<Environment> bare, std::size_t num_envs) const;
};

const Family& environment_kinds();

}  // namespace rltrain
