// The keys that all Python environments have.
#pragma once

#include "bridge/settings.hpp"
#include "env/gymnasium/interpreters.hpp"
#include "env/options.hpp"
#include "env/working_directory.hpp"

namespace rltrain {

/// Whether `settings` hold a string that the bridge would evaluate.
bool has_python_expression(const Value& settings);

class PythonOptions : public EnvOptions {
 public:
  void start_early(const EnvRequest& request) const final;
  std::string foreign_code() const final;
  /// The path of `python_` in `python_directory_` if it is there, and otherwise `python_` itself.
  std::string interpreter() const final;
  Value start_settings() const override;
  void validate(const std::string& path) const override;
  bool is_remote() const final { return true; }
  bool reports_each_step() const final { return true; }
  bool has_train_wrappers() const final { return train_wrappers_.has_value(); }

 protected:
  /// The help texts that differ between the kinds.
  struct Help {
    std::string id, wrappers;
  };

  /// Declares `id`, `options` and the wrappers.
  void declare_recipe(Fields& fields, const Help& help);
  void declare_observe(Fields& fields);
  /// Declares the keys for the interpreter, its directories and its processes.
  void declare_interpreter(Fields& fields);
  void declare_seeding(Fields& fields);

  /// What the config says about making one environment.
  virtual Value recipe() const;
  EnvSource source() const;
  /// The recipe, and what else Python needs to know for this request.
  virtual Value recipe_for(const EnvRequest& request) const;

 private:
  std::unique_ptr<Environment> create_bare(const EnvRequest& request) const final;

  Value options_ = Value::table();
  Value::Array wrappers_;
  std::optional<Value::Array> train_wrappers_;
  std::optional<Names> observe_;
  std::optional<std::size_t> max_items_;
  std::string python_ = default_python;
  std::optional<Path> python_directory_;
  WorkingDirectory working_directory_;
  std::vector<Path> path_;
  bool seed_globals_ = true;
  std::size_t processes_ = 1;
};

}  // namespace rltrain
