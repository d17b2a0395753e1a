#include "config/commented_config.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "config/layers.hpp"
#include "config/toml_writer.hpp"

namespace rltrain {
namespace {

/// A reason may quote the user's own names, and TOML allows no control character in a comment.
std::string as_comment(std::string text) {
  std::ranges::replace_if(
      text, [](unsigned char letter) { return letter < ' ' || letter == 0x7f; }, ' ');
  return "# " + text;
}

std::string as_key(const std::string& name) {
  return is_plain_name(name) ? name : to_inline_toml(name);
}

/// Adds a line for each key within `table`, and the dotted key that it sets.
void add_lines(const Value& table, const std::string& path, const std::string& prefix,
               std::vector<std::pair<std::string, std::string>>& lines) {
  for (const auto& [name, value] : table.members()) {
    const std::string key = join_key(path, name), written = join_key(prefix, as_key(name));
    const auto is_table = [](const Value::Member& member) { return member.value.is_table(); };
    const bool is_inline = !value.is_table() || value.members().empty() ||
                           (name != "options" && std::ranges::none_of(value.members(), is_table));
    if (is_inline) {
      lines.emplace_back(fmt::format("{} = {}", written, to_inline_toml(value)), key);
    } else {
      add_lines(value, key, written, lines);
    }
  }
}

}  // namespace

void CommentedConfig::set(const std::string& key, Value value, const std::string& reason) {
  assign(layer_, nest_keys(Value::table({{key, std::move(value)}}), false));
  give_reason(key, reason);
}

void CommentedConfig::give_reason(const std::string& key, const std::string& reason) {
  reasons_.set(key, reason);
  reasons_.set(key.substr(0, key.rfind('.')), reason);  // Its table may be written on one line.
}

void CommentedConfig::set_all(const Value& layer, const std::string& reason) {
  assign(layer_, layer);
  for (const auto& [key, value] : flatten(layer)) give_reason(key, reason);
}

std::string CommentedConfig::to_toml() const {
  constexpr std::size_t widest_aligned = 36;
  std::string text;
  for (const std::string& remark : remarks_) text += as_comment(remark) + "\n";
  if (!base_.empty())
    text += fmt::format("\nextends = {}  {}\n", to_inline_toml(base_), as_comment(base_reason_));
  for (const auto& [name, table] : layer_.members()) {
    text += fmt::format("\n[{}]\n", as_key(name));
    std::vector<std::pair<std::string, std::string>> lines;
    add_lines(table, name, "", lines);
    std::size_t width = 0;
    for (const auto& [line, key] : lines)
      width = line.size() <= widest_aligned ? std::max(width, line.size()) : width;
    for (const auto& [line, key] : lines) {
      const Value* reason = reasons_.find(key);
      const bool has_reason = reason != nullptr && !reason->string().empty();
      text += has_reason ? fmt::format("{:<{}}  {}\n", line, width, as_comment(reason->string()))
                         : line + "\n";
    }
  }
  return text;
}

}  // namespace rltrain
