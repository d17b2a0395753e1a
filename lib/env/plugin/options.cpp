#include "env/plugin/options.hpp"

#include <dlfcn.h>
#include <fmt/format.h>
#include <rltrain/env.h>

#include <cmath>
#include <cstring>

#include "base/os/output.hpp"
#include "config/key_error.hpp"
#include "config/toml_writer.hpp"
#include "env/plugin/plugin.hpp"

namespace rltrain {
namespace {

/// The library is never closed: its threads and destructors may outlive its environments.
rltrain_env open_library(const Path& path) {
  const auto refuse = [&](const std::string& cause, const std::string& hint = "") {
    throw KeyError("env.library", fmt::format("cannot use {}: {}", path.string(), cause), hint);
  };
  if (!std::filesystem::exists(path)) refuse("it does not exist", "build it with cc -shared -fPIC");
  divert_stdout();
  void* library = ::dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) refuse(::dlerror());
  const auto entry =
      reinterpret_cast<decltype(&rltrain_env_entry)>(::dlsym(library, "rltrain_env_entry"));
  if (entry == nullptr)
    refuse("it has no rltrain_env_entry", "include rltrain/env.h, and define it");
  const rltrain_env* api = entry();
  if (api == nullptr) refuse("its rltrain_env_entry returned NULL");
  if (api->version < 1 || api->version > RLTRAIN_ENV_VERSION) {
    refuse(fmt::format("it is for version {} of rltrain/env.h, and this rltrain knows up to {}",
                       api->version, RLTRAIN_ENV_VERSION));
  }
  // Version 1 of the struct ends before `set`.
  rltrain_env whole{};
  std::memcpy(&whole, api, api->version == 1 ? offsetof(rltrain_env, set) : sizeof whole);
  const auto is_complete = [](const auto& form) {
    return form.create != nullptr && form.destroy != nullptr && form.reset != nullptr &&
           form.step != nullptr;
  };
  if (!(whole.batch != nullptr ? is_complete(*whole.batch) : is_complete(whole)))
    refuse("it must set create, destroy, reset and step");
  return whole;
}

double number_in(const Value& value) {
  if (value.is_bool()) return value.boolean() ? 1 : 0;
  return value.is_number() ? value.number() : std::nan("");
}

/// A plug-in shares rltrain's working directory, so a relative name of a file in `directory` is
/// made absolute. Text without '.' or '/' is not treated as a file name.
std::string anchored(const std::string& text, const std::optional<Path>& directory) {
  std::error_code absent;
  const bool is_file = directory && text.find_first_of("./") != std::string::npos &&
                       std::filesystem::exists(*directory / text, absent);
  return is_file ? (*directory / text).string() : text;
}

}  // namespace

void PluginOptions::declare_source(Fields& fields) {
  fields.add("library", library_, "The shared library").required().read =
      [this](const Setting& setting) {
        decode(setting, library_);
        id = library_->stem();
      };
  fields.add("id", written_id_, "Which of its environments; unset: the library's file stem").read =
      [this](const Setting& setting) {
        decode(setting, written_id_);
        id = *written_id_;
      };
  fields.add("options", options_, "Handed to the library");
  working_directory_.declare(fields);
}

Value PluginOptions::start_settings() const {
  return Value::table({{"working_directory", working_directory_.start_setting()}});
}

std::string PluginOptions::foreign_code() const {
  return "the shared library " + to_inline_toml(encode(library_));
}

std::unique_ptr<Environment> PluginOptions::create_bare(const EnvRequest& request) const {
  if (request.video_format) refuse_video();
  const Value::Table settings = flatten(working_directory_.anchor_assigned_files(options_));
  const std::optional<Path> directory = working_directory_.if_elsewhere();
  Names texts;
  for (const auto& [key, value] : settings)
    texts.push_back(value.is_string() ? anchored(value.string(), directory)
                                      : to_inline_toml(value));
  std::vector<rltrain_option> options;
  for (const auto& [key, value] : settings)
    options.push_back({key.c_str(), texts[options.size()].c_str(), number_in(value)});
  options.push_back({});
  const rltrain_env api = open_library(*library_);
  const PluginRequest wanted{id, options.data(), request.num_envs, constants_for(request)};
  return api.batch != nullptr ? batch_in_one_instance(*api.batch, wanted)
                              : batch_of_instances(api, wanted);
}

}  // namespace rltrain
