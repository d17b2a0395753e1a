#include "env/variation.hpp"

#include <fmt/format.h>

#include <cmath>

#include "config/key_error.hpp"
#include "config/layers.hpp"

namespace rltrain {
namespace {

bool is_ramp(const Value& value) {
  return value.find("from") != nullptr || value.find("to") != nullptr;
}

VariedConstant read_ramp(const Setting& setting) {
  VariedConstant constant{"", setting.key, {}};
  decode(setting, constant.range);
  if (!constant.range.then.empty()) setting.refuse("a number or a ramp, without `then`");
  const Value& value = setting.value;
  constant.is_whole = value.is_table()
                          ? value.at("from").is_integer() && value.at("to").is_integer()
                          : value.is_integer();
  return constant;
}

VariedConstant read_range(const Setting& setting) {
  std::vector<double> ends;
  if (setting.value.is_array()) decode(setting, ends);
  if (ends.size() != 2 || !std::isfinite(ends[1] - ends[0]) || ends[0] > ends[1])
    setting.refuse("[low, high]");
  const bool is_whole = std::ranges::all_of(setting.value.items(), &Value::is_integer);
  return {"", setting.key, {ends[0], ends[1]}, true, is_whole};
}

/// Reads the entries of `table`, which is at `path`. Nested tables give dotted names.
void add_constants(const Value& table, const std::string& path, const std::string& prefix,
                   VariedConstant (*read)(const Setting&), VariedConstants& constants) {
  if (table.is_null()) return;
  for (const auto& [key, value] : table.members()) {
    const std::string name = join_key(prefix, key);
    if (value.is_table() && !is_ramp(value)) {
      add_constants(value, path, name, read, constants);
    } else {
      constants.emplace_back(read({value, join_key(path, name)})).name = name;
    }
  }
}

}  // namespace

void VariationOptions::declare(Fields& fields) {
  const auto add = [&](const char* key, Value& table, const char* help) {
    fields.add(key, table, help).read = [&table](const Setting& setting) {
      decode(setting, table);
      table = nest_keys(table);
    };
  };
  add("curriculum", curriculum_,
      "NAME = { from, to }: set as each training episode starts; evaluation gets the final value");
  add("randomize", randomize_, "NAME = [low, high]: drawn for each training episode");
}

void VariationOptions::validate(const std::string& path) const {
  const VariedConstants all = constants(true, path);
  for (const VariedConstant& constant : all) {
    if (constant.is_drawn || std::ranges::count(all, constant.name, &VariedConstant::name) == 1)
      continue;
    throw KeyError(constant.key, fmt::format("'{}' is randomised too", constant.name),
                   "keep one of them, or make this a number, which only evaluation then gets");
  }
}

VariedConstants VariationOptions::constants(bool is_training, const std::string& path) const {
  VariedConstants constants;
  add_constants(curriculum_, join_key(path, "curriculum"), "", read_ramp, constants);
  if (is_training) {
    add_constants(randomize_, join_key(path, "randomize"), "", read_range, constants);
    // A fixed value of a constant that is also drawn is for evaluation alone.
    const VariedConstants all = constants;
    std::erase_if(constants, [&](const VariedConstant& constant) {
      return !constant.range.to &&
             std::ranges::count(all, constant.name, &VariedConstant::name) > 1;
    });
  } else {
    for (VariedConstant& constant : constants) constant.range = {constant.range.last()};
  }
  return constants;
}

}  // namespace rltrain
