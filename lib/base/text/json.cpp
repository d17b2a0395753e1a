#include "base/text/json.hpp"

#include <nlohmann/json.hpp>
#include <utility>

#include "base/error.hpp"

namespace rltrain {
namespace {

using Json = nlohmann::ordered_json;

constexpr std::size_t max_depth = 100;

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
  // The keys are distinct, so this skips the linear search of ordered_map's own emplace.
  auto& members = object.get_ref<Json::object_t&>();
  members.reserve(value.members().size());
  for (const auto& [key, member] : value.members()) members.emplace_back(key, convert(member));
  return object;
}

/// Builds a Value from SAX events, so that the depth limit stops the parser at once and no second
/// tree is built.
class Builder final : public nlohmann::json_sax<Json> {
 public:
  bool null() override { return add({}); }
  bool boolean(bool value) override { return add(value); }
  bool number_integer(number_integer_t value) override { return add(value); }
  bool number_unsigned(number_unsigned_t value) override {
    return std::in_range<std::int64_t>(value) ? add(value) : add(static_cast<double>(value));
  }
  bool number_float(number_float_t value, const string_t&) override { return add(value); }
  bool string(string_t& value) override { return add(std::move(value)); }
  bool binary(binary_t&) override { return false; }
  bool start_object(std::size_t) override { return open(Value::table()); }
  bool start_array(std::size_t) override { return open(Value::Array()); }
  bool end_object() override { return close(); }
  bool end_array() override { return close(); }
  bool key(string_t& name) override {
    open_.back().members().push_back({std::move(name), {}});
    return true;
  }
  bool parse_error(std::size_t, const std::string&, const Json::exception& error) override {
    const std::string_view cause = error.what();
    throw Failure("not valid JSON: " + std::string(cause.substr(cause.find(' ') + 1, 300)));
  }

  Value take() { return std::move(open_.front().items().front()); }

 private:
  bool add(Value value) {
    Value& parent = open_.back();
    (parent.is_array() ? parent.items().emplace_back() : parent.members().back().value) =
        std::move(value);
    return true;
  }
  bool open(Value container) {
    if (open_.size() > max_depth)
      throw Failure("the JSON is nested more than " + std::to_string(max_depth) + " deep");
    open_.push_back(std::move(container));
    return true;
  }
  bool close() {
    Value whole = std::move(open_.back());
    open_.pop_back();
    return add(std::move(whole));
  }

  std::vector<Value> open_ = std::vector<Value>(1, Value::Array());
};

std::string dump(const Value& value, int indent) {
  // Invalid UTF-8, as in some paths, is replaced so that the result can still be written.
  return convert(value).dump(indent, ' ', false, Json::error_handler_t::replace);
}

}  // namespace

std::string to_json(const Value& value) { return dump(value, -1); }
std::string to_indented_json(const Value& value) { return dump(value, 2); }

Value parse_json(std::string_view text) {
  Builder builder;
  Json::sax_parse(text, &builder);
  return builder.take();
}

}  // namespace rltrain
