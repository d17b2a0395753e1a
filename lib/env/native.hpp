// The tasks built into rltrain.
#pragma once

#include <memory>
#include <vector>

#include "env/options.hpp"

namespace rltrain {

/// A task's constants, which are `env.options`.
class TaskOptions : public Options {
 public:
  virtual std::unique_ptr<Environment> create(std::size_t slots) const = 0;
};

struct NativeTask {
  std::string id;
  std::string help;
  std::unique_ptr<TaskOptions> (*make)();
};

const std::vector<NativeTask>& native_tasks();

class NativeOptions final : public EnvOptions {
 public:
  std::unique_ptr<Environment> create(std::size_t slots) const override {
    return task_->create(slots);
  }

 private:
  void declare_source(Fields& fields) override;

  std::unique_ptr<TaskOptions> task_;
};

}  // namespace rltrain
