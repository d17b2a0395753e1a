#include "env/gymnasium/python_options.hpp"

#include <fmt/format.h>

#include "base/os/env_log.hpp"
#include "base/os/subprocess.hpp"
#include "config/key_error.hpp"
#include "config/program_name.hpp"
#include "config/toml_writer.hpp"
#include "env/gymnasium/remote.hpp"

namespace rltrain {
namespace {

struct WrapperOptions : Options {
  std::string name;
  Value options = Value::table();

  void declare(Fields& fields) override {
    fields.add("name", name, "A class in the library's wrappers, or module:Class").required();
    fields.add("options", options, "Its keyword arguments");
  }
};

Value::Array read_wrappers(const Setting& setting) {
  if (!setting.value.is_array()) setting.refuse("a list", "write it in [brackets]");
  Value::Array wrappers;
  for (const Value& item : setting.value.items()) {
    WrapperOptions wrapper;
    Value table = item;
    if (item.is_string()) (table = Value::table()).set("name", item);
    read_options(wrapper, table, setting.key);
    wrappers.push_back(write_options(wrapper));
  }
  return wrappers;
}

}  // namespace

bool has_python_expression(const Value& settings) {
  bool is_found = false;
  for_each_leaf(settings, [&](const Value& leaf) {
    is_found |= leaf.is_string() && leaf.string().starts_with("py:");
  });
  return is_found;
}

void PythonOptions::declare_recipe(Fields& fields, const Help& help) {
  fields.add("id", id, help.id).required().read = [this](const Setting& setting) {
    decode(setting, id);
    id = trim(id);
    path_ = directories_around(setting);
  };
  fields.add("options", options_, "Its keyword arguments");
  fields.add({.key = "wrappers",
              .type = "list",
              .help = help.wrappers + ", innermost first: each a name, or { name, options }",
              .read = [this](const Setting& setting) { wrappers_ = read_wrappers(setting); },
              .write = [this] { return Value(wrappers_); }});
  fields.add({.key = "train_wrappers",
              .type = "list",
              .help = "More wrappers, outside `wrappers`, in training only",
              .read = [this](const Setting& setting) { train_wrappers_ = read_wrappers(setting); },
              .write = [this] { return encode(train_wrappers_); }});
}

void PythonOptions::declare_observe(Fields& fields) {
  fields.add("observe", observe_, "Keep only these parts of a Dict or Tuple observation");
  fields
      .add("max_items", max_items_,
           "A Sequence or Graph space is padded to this many items or nodes; unset: 32")
      .at_least(1)
      .at_most(4096);
}

void PythonOptions::declare_interpreter(Fields& fields) {
  fields.add("python", python_, "The interpreter: a path, or a name on PATH").read =
      [this](const Setting& setting) { python_ = decode_program_name(setting); };
  fields.add("python_directory", python_directory_,
             "Searched for `python` before PATH; a new run records where it found it");
  working_directory_.declare(fields);
  fields.add("path", path_,
             "Directories to import from; unset: the directory of the file that sets `id`, and the "
             "working directory");
  fields.add("processes", processes_, "Python processes that share each worker's environments")
      .at_least(1);
}

void PythonOptions::declare_seeding(Fields& fields) {
  fields.add("seed_globals", seed_globals_, "Seed the generators of random, np.random and torch");
}

void PythonOptions::validate(const std::string& path) const {
  EnvOptions::validate(path);
  if (observe_ && observe_->empty())
    Setting{Value::Array(), join_key(path, "observe")}.refuse("a list of at least one part");
}

Value PythonOptions::start_settings() const {
  std::optional<Path> found_in = python_directory_;
  if (python_.find('/') == std::string::npos) {
    if (const std::optional<Path> program = find_program(interpreter()))
      found_in = std::filesystem::absolute(*program).parent_path();
  }
  return Value::table({{"path", encode(path_)},
                       {"python_directory", encode(found_in)},
                       {"working_directory", working_directory_.start_setting()},
                       {"seed_globals", seed_globals_}});
}

std::string PythonOptions::interpreter() const {
  if (!python_directory_ || python_.find('/') != std::string::npos) return python_;
  if (const auto program = find_program(*python_directory_ / python_)) return *program;
  warn_once(fmt::format("env.python_directory {} has no {}, so PATH is searched",
                        python_directory_->string(), python_));
  return python_;
}

std::string PythonOptions::foreign_code() const {
  Value recipe = this->recipe();
  recipe.set("python", python_);
  if (python_directory_) recipe.set("python_directory", encode(*python_directory_));
  return "Python, with " + to_inline_toml(recipe);
}

Value PythonOptions::recipe() const {
  Value recipe = Value::table({{"id", id},
                               {"options", working_directory_.anchor_assigned_files(options_)},
                               {"wrappers", wrappers_},
                               {"path", encode(path_)}});
  if (train_wrappers_) recipe.set("train_wrappers", *train_wrappers_);
  if (observe_) recipe.set("observe", encode(*observe_));
  if (max_items_) recipe.set("max_items", *max_items_);
  if (const auto directory = working_directory_.if_elsewhere())
    recipe.set("working_directory", encode(*directory));
  if (seed_globals_) recipe.set("seed_globals", true);
  if (is_shared) recipe.set("is_shared", true);
  return encode_non_finite(recipe);
}

EnvSource PythonOptions::source() const {
  return {interpreter(), to_json(recipe()), is_shared, id.starts_with('<')};
}

void PythonOptions::start_early(const EnvRequest& request) const {
  InterpreterPool::start(source(), to_json(recipe_for(request)),
                         std::min(processes_, request.num_envs), request.timeout);
}

Value PythonOptions::recipe_for(const EnvRequest& request) const {
  Value recipe = this->recipe();
  recipe.set("is_training", !request.is_evaluation());
  recipe.set("record_video", request.video_format.value_or(""));
  Value::Array declared, constants, info_keys;
  for (const auto& [name, width] : request.info_keys)
    info_keys.emplace_back(Value::Array{name, width});
  for (const auto& [name, reduction] : metrics.list())
    declared.emplace_back(Value::Array{name, reduction});
  for (const VariedConstant& constant : constants_for(request)) {
    const Value::Array ends{constant.range.from, constant.range.last()};
    constants.push_back(Value::table({{"name", constant.name},
                                      {"key", constant.key},
                                      {"is_whole", constant.is_whole},
                                      {"drawn", constant.is_drawn ? ends : Value::Array()}}));
  }
  recipe.set("metrics", declared);
  recipe.set("constants", constants);
  recipe.set("info_keys", info_keys);
  return recipe;
}

std::unique_ptr<Environment> PythonOptions::create_bare(const EnvRequest& request) const {
  return std::make_unique<RemoteEnvironment>(source(), recipe_for(request), processes_, request);
}

}  // namespace rltrain
