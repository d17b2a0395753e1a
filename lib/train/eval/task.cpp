#include "train/eval/task.hpp"

#include <fmt/format.h>

#include "base/checksum.hpp"
#include "base/os/file.hpp"
#include "base/text/strings.hpp"
#include "config/toml_writer.hpp"

namespace rltrain {
namespace {

/// A file's folder and name, which are still the same once its project has moved.
std::string path_tail(const Path& path) {
  const Path folder = path.parent_path().filename();
  return folder == "." || folder == ".." ? path.filename() : folder / path.filename();
}

/// A canonical form of an environment's id: "ale_py:ALE/Pong-v5" is "ALE/Pong-v5", and
/// "shop.py:Shop" is "shop:Shop". A pickled class's module is named after its bytes, which differ
/// between interpreters.
std::string plain_id(const std::string& id) {
  const std::size_t colon = id.rfind(':');
  if (colon == std::string::npos) return id;
  const std::string module = id.substr(0, colon), name = id.substr(colon + 1);
  if (name.find("-v") != std::string::npos || module.starts_with("pickled_")) return name;
  return module.ends_with(".py") ? path_tail(Path(module).replace_extension()) + ":" + name : id;
}

}  // namespace

std::string task_of(const Value& config) {
  const Value& eval = config.at("eval");
  const Value* split = eval.find_path("splits." + eval.at("split").string());
  const auto setting = [&](const std::string& key) {
    const Value* split_value = split != nullptr ? split->find_path(key) : nullptr;
    return split_value != nullptr ? split_value : config.at("env").find_path(key);
  };

  const Value *id = setting("id"), *library = setting("library");
  Names parts{library != nullptr ? Path(library->string()).stem().string()
                                 : plain_id(id->string())};
  // The usual options by which one id or function stands for many tasks.
  for (const char* key :
       {"id", "game", "task", "domain", "scenario", "env_name", "map_name", "model", "xml_file"}) {
    const Value* option = setting(std::string("options.") + key);
    if (option != nullptr && option->is_string()) parts.push_back(path_tail(option->string()));
  }
  if (const Value* rewards = setting("options.rewards");
      rewards != nullptr && eval.at("metric") == "return")
    parts.push_back(fmt::format("rewards {:08x}", crc32c(to_inline_toml(*rewards))));
  return join(parts, " ");
}

}  // namespace rltrain
