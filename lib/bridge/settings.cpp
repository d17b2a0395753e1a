#include "bridge/settings.hpp"

#include <cmath>

#include "config/toml_writer.hpp"

namespace rltrain {

std::vector<Path> directories_around(const Setting& setting) {
  Value here = ".";
  here.origin = setting.value.origin;
  std::vector<Path> directories(2);
  decode({here, setting.key}, directories[0]);
  decode({".", setting.key}, directories[1]);
  if (directories[0] == directories[1]) directories.pop_back();
  return directories;
}

Value encode_non_finite(Value value) {
  if (value.is_number() && !std::isfinite(value.number()))
    return Value::table({{"<float>", to_inline_toml(value)}});
  if (value.is_array()) {
    for (Value& item : value.items()) item = encode_non_finite(item);
  } else if (value.is_table()) {
    for (Value::Member& member : value.members()) member.value = encode_non_finite(member.value);
  }
  return value;
}

}  // namespace rltrain
