// The tasks built into rltrain.
#pragma once

#include <memory>
#include <vector>

#include "env/options.hpp"

namespace rltrain {

class NativeEnvironment : public Environment {
 public:
  /// The state that Gymnasium's environment of the same id needs to render a frame.
  virtual std::vector<double> render_state(std::size_t /*env_index*/) const { return {}; }
  /// For a batch of one copy: where to write a varied constant that is none of the task's options,
  /// before a `reset` or a `load`. Null for any other name. May throw KeyError.
  virtual double* own_constant(const VariedConstant&) { return nullptr; }
};

/// A task's constants, which are `env.options`.
class TaskOptions : public Options, public std::enable_shared_from_this<TaskOptions> {
 public:
  /// The batch keeps these options alive, and reads their real numbers anew whenever it needs one,
  /// since a curriculum may change them between episodes.
  virtual std::unique_ptr<NativeEnvironment> create(std::size_t num_envs) const = 0;
  virtual EnvMetadata metadata() const { return {}; }
  /// The Gymnasium id that renders the task, if it differs from the task's id.
  virtual std::optional<std::string> renderer_id() const { return std::nullopt; }
  /// What `gymnasium.make` needs to build the same body.
  virtual Value renderer_arguments() const { return Value::table(); }
};

struct NativeTask {
  std::string id;
  std::string help;
  std::unique_ptr<TaskOptions> (*make)();
  bool has_renderer = false;  // In Gymnasium.
};

const std::vector<NativeTask>& native_tasks();

class NativeOptions final : public EnvOptions {
 public:
  EnvMetadata metadata() const override { return task_->metadata(); }
  Value task_options() const override { return write_options(*task_); }

 private:
  void declare_source(Fields& fields) override;
  std::unique_ptr<Environment> create_bare(const EnvRequest& request) const override;
  std::unique_ptr<NativeEnvironment> create_native(const EnvRequest& request) const;

  std::shared_ptr<TaskOptions> task_;
};

}  // namespace rltrain
