#include "config/difference.hpp"

#include <set>

#include "config/toml_writer.hpp"

namespace rltrain {

std::string format_setting(const Value& config, const std::string& key) {
  const Value* value = config.find_path(key);
  return value != nullptr ? to_inline_toml(*value) : "unset";
}

Names changed_keys(const Value& before, const Value& after) {
  std::set<std::string> keys;
  for (const Value* config : {&before, &after}) {
    for (const Value::Member& member : flatten(*config)) {
      if (format_setting(before, member.key) != format_setting(after, member.key))
        keys.insert(member.key);
    }
  }
  return {keys.begin(), keys.end()};
}

std::string describe_change(const std::string& key, const Value& saved, const Value& given) {
  return key + " (" + format_setting(saved, key) + " there, " + format_setting(given, key) +
         " here)";
}

Names describe_changes(const Value& saved, const Value& given) {
  Names changes = changed_keys(saved, given);
  for (std::string& change : changes) change = describe_change(change, saved, given);
  return changes;
}

}  // namespace rltrain
