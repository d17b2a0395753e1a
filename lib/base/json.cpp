#include "base/json.hpp"

#include <nlohmann/json.hpp>

#include "base/error.hpp"

namespace rltrain {
namespace {

using Json = nlohmann::ordered_json;

constexpr int max_depth = 100;

Json convert(const Value& value) {
  if (value.is_null()) return nullptr;
  if (value.is_bool()) return value.boolean();
  if (value.is_integer()) return value.integer();
  if (value.is_number()) return value.number();
  if (value.is_string()) return value.string();
  if (value.is_array()) {
    Json array = Json::array();
    for (const Value& item : value.items()) array.push_back(convert(item));
    return array;
  }
  Json object = Json::object();
  for (const auto& [key, member] : value.members()) object[key] = convert(member);
  return object;
}

Value convert(const Json& json, int depth) {
  if (depth > max_depth) throw Failure("the JSON is nested too deeply");
  if (json.is_boolean()) return json.get<bool>();
  if (json.is_number_integer()) return json.get<std::int64_t>();
  if (json.is_number()) return json.get<double>();
  if (json.is_string()) return json.get<std::string>();
  if (json.is_array()) {
    Value::Array array;
    for (const Json& item : json) array.push_back(convert(item, depth + 1));
    return array;
  }
  if (!json.is_object()) return {};
  Value table = Value::table();
  for (const auto& member : json.items()) {
    table.members().push_back({member.key(), convert(member.value(), depth + 1)});
  }
  return table;
}

std::string dump(const Value& value, int indent) {
  // A path need not be UTF-8, and is no reason to lose a result.
  return convert(value).dump(indent, ' ', false, Json::error_handler_t::replace);
}

}  // namespace

std::string to_json(const Value& value) { return dump(value, -1); }
std::string to_indented_json(const Value& value) { return dump(value, 2); }

Value parse_json(std::string_view text) {
  try {
    return convert(Json::parse(text), 0);
  } catch (const Json::exception& error) {
    throw Failure(std::string("not valid JSON: ") + error.what());
  }
}

}  // namespace rltrain
