#include "env/separate_tasks.hpp"

#include <fmt/format.h>

#include "base/text/suggestion.hpp"
#include "config/key_error.hpp"

namespace rltrain {
namespace {

/// Sets one number among a task's options, through the key's own declaration.
class OptionSetter {
 public:
  OptionSetter(TaskOptions& options, const VariedConstant& constant) : name_(constant.name) {
    Names reals;
    for (const auto& [key, value] : flatten(write_options(options))) {
      if (value.is_number() && !value.is_integer()) reals.push_back(key);
    }
    if (std::ranges::count(reals, name_) == 0) {
      throw KeyError(
          constant.key, fmt::format("the task has no constant '{}' that is a real number", name_),
          reals.empty() ? "it has none" : offer_names(reals, name_), KeyError::Reason::unknown_key);
    }
    const Fields fields(options);
    field_ = *std::ranges::find(fields, split(name_, '.').front(), &Field::key);
    table_.set(field_.key, drop_unset(field_.write()));
    try {
      for (const double end : {constant.range.from, constant.range.last()}) (*this)(end);
    } catch (const KeyError& error) {
      throw KeyError(constant.key, error.what());
    }
  }

  void operator()(double value) {
    *table_.find_path(name_) = value;
    field_.read({table_.at(field_.key), field_.key, field_.bounds});
  }

 private:
  std::string name_;
  Field field_;                   // The option that is the constant, or a table that holds it.
  Value table_ = Value::table();  // That option's value, under its key.
};

class SeparateTasks final : public NativeEnvironment {
 public:
  SeparateTasks(const std::function<std::shared_ptr<TaskOptions>()>& copy_options,
                std::size_t num_envs, const VariedConstants& constants) {
    while (instances_.size() < num_envs) {
      const std::shared_ptr<TaskOptions> options = copy_options();
      Instance& instance = instances_.emplace_back(Instance{options, options->create(1)});
      if (instance.task->dataset() != nullptr)
        throw KeyError(constants[0].key, "a task with a fixed list of episodes cannot be varied");
      for (const VariedConstant& constant : constants) {
        if (double* place = instance.task->own_constant(constant)) {
          instance.setters.emplace_back([place](double value) { *place = value; });
        } else {
          instance.setters.emplace_back(OptionSetter(*options, constant));
        }
      }
    }
    agents_ = task(0).agents();
  }

  void set_constants(std::size_t env_index, std::span<const double> values) override {
    for (std::size_t i = 0; i < values.size(); ++i) instances_[env_index].setters[i](values[i]);
  }

  void reset(std::size_t env_index, Seed seed, const BatchStep& step) override {
    task(env_index).reset(0, seed, step.slice({env_index, 1}));
  }

  void step(const BatchStep& step) override {
    for (std::size_t i = 0; i < instances_.size(); ++i) task(i).step(step.slice({i, 1}));
  }

  Value metrics(std::size_t env_index) override { return task(env_index).metrics(0); }
  std::string save(std::size_t env_index) const override { return task(env_index).save(0); }
  void load(std::size_t env_index, std::string_view state) override {
    task(env_index).load(0, state);
  }
  std::vector<double> render_state(std::size_t env_index) const override {
    return task(env_index).render_state(0);
  }

 private:
  struct Instance {
    std::shared_ptr<TaskOptions> options;
    std::unique_ptr<NativeEnvironment> task;
    std::vector<std::function<void(double)>> setters{};
  };

  NativeEnvironment& task(std::size_t env_index) const { return *instances_[env_index].task; }

  std::vector<Instance> instances_;
};

}  // namespace

std::unique_ptr<NativeEnvironment> separate_tasks(
    const std::function<std::shared_ptr<TaskOptions>()>& copy_options, std::size_t num_envs,
    const VariedConstants& constants) {
  return std::make_unique<SeparateTasks>(copy_options, num_envs, constants);
}

}  // namespace rltrain
