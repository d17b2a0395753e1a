#include "config/layers.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/os/installation.hpp"
#include "base/text/suggestion.hpp"
#include "config/key_error.hpp"
#include "config/merge.hpp"
#include "config/shipped.hpp"
#include "config/toml_reader.hpp"
#include "config/toml_writer.hpp"

namespace rltrain {
namespace {

constexpr std::size_t max_extends_depth = 64;

std::string offer_shipped(const Path& name) {
  const Names names = shipped_config_names();
  return "nor is it a shipped config: " +
         (names.empty() ? "there are none in " + shipped_configs_directory().string()
                        : offer_names(names, name.stem().string()));
}

class Loader {
 public:
  Layers layers;

  void load_named(const Path& name) {
    std::error_code unreadable;
    const bool exists = std::filesystem::exists(name, unreadable);
    const auto shipped = find_shipped_config(name);
    if (shipped && (!exists || std::filesystem::is_directory(name))) return load(*shipped, name);
    if (exists || unreadable || name.has_parent_path()) return load(name);
    if (name.string().find('=') != std::string::npos)
      throw UsageError(fmt::format("{0} is no file: did you mean --set {0}?", name.string()));
    throw UsageError(fmt::format("{} does not exist, {}", name.string(), offer_shipped(name)));
  }

  void add(Value table, const Path& directory) {
    if (const Value* extends = table.find("extends")) {
      for (const Value& base : extends->is_array() ? extends->items() : Value::Array{*extends})
        load_base(base, directory);
      table.erase("extends");
    }
    layers.push_back(std::move(table));
  }

 private:
  /// `name` is what the user wrote, if `path` is the shipped config that stands in for it.
  void load(const Path& path, const Path& name = {}) {
    Value table = read_toml_file(path, name.has_extension() ? name : Path());
    chain_.push_back(path);
    loaded_.insert(identity(path));
    add(std::move(table), path.parent_path());
    chain_.pop_back();
  }

  static Path identity(const Path& path) {
    std::error_code unresolved;  // A pipe has no real path.
    const Path real = std::filesystem::canonical(path, unresolved);
    return unresolved ? path : real;
  }

  void load_base(const Value& base, const Path& directory) {
    const auto refuse = [&](std::string_view message, std::string_view hint) {
      throw error_at(base.origin, base.origin.value_column, message, hint);
    };
    if (!base.is_string()) refuse("'extends' must be a path or a list of paths", "");
    const Path relative = directory / base.string();
    std::error_code unreadable;
    const bool is_relative = std::filesystem::is_regular_file(relative, unreadable);
    const Path path =
        is_relative ? relative : find_shipped_config(base.string()).value_or(relative);
    if (!std::filesystem::is_regular_file(path, unreadable)) {
      refuse(fmt::format("'extends' names {}, which is not a file", path.string()),
             "a path here is relative to this file; " + offer_shipped(path));
    }
    if (std::ranges::find(chain_, identity(path), identity) != chain_.end()) {
      Names cycle(chain_.begin(), chain_.end());
      cycle.push_back(path.string());
      refuse("'extends' forms a cycle: " + join(cycle, " -> "), "");
    }
    if (chain_.size() >= max_extends_depth) {
      refuse(fmt::format("'extends' goes more than {} files deep", max_extends_depth), "");
    }
    if (!loaded_.contains(identity(path))) load(path, is_relative ? Path() : relative);
  }

  std::vector<Path> chain_;
  std::set<Path> loaded_;
};

Value parse_assignment(const std::string& assignment) {
  const std::size_t equals = assignment.find('=');
  if (equals == std::string::npos) {
    throw UsageError(fmt::format("--set {}: expected KEY=VALUE, as in run.seed=2", assignment));
  }
  const auto parse_with = [&](std::string_view value) {
    return parse_toml({.name = "--set " + assignment,
                       .text = fmt::format("{} = {}", assignment.substr(0, equals), value),
                       .directory = std::filesystem::current_path(),
                       .is_file = false});
  };
  const std::string value = assignment.substr(equals + 1);
  try {
    if (value.find_first_of("\n#") == std::string::npos || value.find_first_of("\"'[{") == 0) {
      return parse_with(value);
    }
  } catch (const UsageError&) {
    // A value that starts with '[' or '{' is not retried as a bare string.
    if (value.starts_with('[') || value.starts_with('{')) throw;
  }
  return parse_with(to_inline_toml(value));
}

}  // namespace

Layers layers_of(Value table, const Path& directory) {
  Loader loader;
  loader.add(std::move(table), directory);
  return std::move(loader.layers);
}

Layers load_layers(const Names& files, const Names& assignments) {
  Layers layers = load_layers({files.begin(), files.end()});
  layers.push_back(parse_assignments(assignments));
  return layers;
}

void assign(Value& layer, const Value& assigned) {
  for (const auto& [key, value] : assigned.members()) {
    Value* held = layer.is_array() ? &item_for(layer, {key, value}, "the list") : layer.find(key);
    if (held != nullptr && ((held->is_table() && value.is_table()) || sets_items(*held, value))) {
      assign(*held, value);
    } else if (held != nullptr && key == "unset" && held->is_array() && value.is_array()) {
      held->items().insert(held->items().end(), value.items().begin(), value.items().end());
    } else if (held != nullptr) {
      *held = value;
    } else {
      layer.set(key, value);
    }
  }
}

Value nest_keys(const Value& table, bool is_deep) {
  Value whole = Value::table();
  whole.origin = table.origin;
  for (const auto& [key, value] : table.members()) {
    Value nested = is_deep && value.is_table() ? nest_keys(value) : value;
    const Names parts = split(key, '.');
    for (auto part = parts.rbegin(); part != parts.rend(); ++part) {
      nested = Value::table({{*part, nested}});
      nested.origin = value.origin;
    }
    assign(whole, nested);
  }
  return whole;
}

Layers load_layers(const std::vector<Path>& files) {
  Loader loader;
  for (const Path& file : files) loader.load_named(file);
  return std::move(loader.layers);
}

Value parse_assignments(const Names& assignments) {
  Value layer = Value::table();
  for (const std::string& given : assignments) {
    if (!given.starts_with('@')) {
      assign(layer, parse_assignment(given));
      continue;
    }
    for (const std::string& line : split(read_config_text(given.substr(1)), '\n')) {
      if (!trim(line).empty()) assign(layer, parse_assignment(std::string(trim(line))));
    }
  }
  return layer;
}

}  // namespace rltrain
