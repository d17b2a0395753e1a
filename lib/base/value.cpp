#include "base/value.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <limits>
#include <unordered_map>
#include <utility>

#include "base/error.hpp"

namespace rltrain {

struct Value::Positions : std::unordered_map<std::string, std::size_t> {};

Value::Value() = default;
Value::Value(bool value) : data_(value) {}
Value::Value(std::int64_t value) : data_(value) {}
Value::Value(double value) : data_(value) {}
Value::Value(std::string value) : data_(std::move(value)) {}
Value::Value(std::string_view value) : Value(std::string(value)) {}
Value::Value(const char* value) : Value(std::string(value)) {}
Value::Value(Array value) : data_(std::move(value)) {}
Value::Value(const Value&) = default;
Value::Value(Value&&) noexcept = default;
Value& Value::operator=(const Value&) = default;
Value& Value::operator=(Value&&) noexcept = default;
Value::~Value() = default;

Value Value::table(std::initializer_list<Member> members) {
  Value value;
  value.data_.emplace<Table>(members);
  return value;
}

Value Value::table() { return table({}); }

bool Value::is_null() const { return std::holds_alternative<std::monostate>(data_); }
bool Value::is_bool() const { return std::holds_alternative<bool>(data_); }
bool Value::is_integer() const { return std::holds_alternative<std::int64_t>(data_); }
bool Value::is_number() const { return is_integer() || std::holds_alternative<double>(data_); }
bool Value::is_string() const { return std::holds_alternative<std::string>(data_); }
bool Value::is_array() const { return std::holds_alternative<Array>(data_); }
bool Value::is_table() const { return std::holds_alternative<Table>(data_); }

std::string_view Value::type_name() const {
  static constexpr std::array names{"nothing",  "a boolean", "an integer", "a number",
                                    "a string", "an array",  "a table"};
  return names.at(data_.index());
}

template <class T>
const T& Value::get(std::string_view wanted) const {
  if (const T* held = std::get_if<T>(&data_)) return *held;
  throw Failure(fmt::format("expected {}, found {}", wanted, type_name()));
}

bool Value::boolean() const { return get<bool>("a boolean"); }
std::int64_t Value::integer() const { return get<std::int64_t>("an integer"); }
const std::string& Value::string() const { return get<std::string>("a string"); }
const Value::Array& Value::items() const { return get<Array>("an array"); }
const Value::Table& Value::members() const { return get<Table>("a table"); }
Value::Array& Value::items() { return const_cast<Array&>(std::as_const(*this).items()); }

Value::Table& Value::members() {
  positions_.reset();
  return const_cast<Table&>(std::as_const(*this).members());
}

bool Value::is_indexed() const { return positions_ && positions_->size() == members().size(); }

double Value::number() const {
  if (is_null()) return std::numeric_limits<double>::quiet_NaN();
  return is_integer() ? static_cast<double>(integer()) : get<double>("a number");
}

const Value* Value::find(std::string_view key) const {
  if (!is_table()) return nullptr;
  if (is_indexed()) {
    const auto found = positions_->find(std::string(key));
    return found == positions_->end() ? nullptr : &members()[found->second].value;
  }
  const auto found = std::ranges::find(members(), key, &Member::key);
  return found == members().end() ? nullptr : &found->value;
}

std::optional<std::size_t> as_index(std::string_view key) {
  std::size_t index = 0;
  const auto [end, error] = std::from_chars(key.data(), key.data() + key.size(), index);
  return error == std::errc() && end == key.data() + key.size() ? std::optional(index)
                                                                : std::nullopt;
}

const Value* Value::find_path(std::string_view path) const {
  const auto child = [this](std::string_view key) {
    const std::optional<std::size_t> index = is_array() ? as_index(key) : std::nullopt;
    return index && *index < items().size() ? &items()[*index] : find(key);
  };
  if (const Value* whole = child(path)) return whole;
  const std::size_t dot = path.find('.');
  const Value* first = dot == std::string_view::npos ? nullptr : child(path.substr(0, dot));
  return first != nullptr ? first->find_path(path.substr(dot + 1)) : nullptr;
}

Value* Value::find(std::string_view key) {
  constexpr std::size_t large = 64;
  if (const Table* table = std::get_if<Table>(&data_);
      table != nullptr && table->size() >= large && !is_indexed()) {
    positions_ = std::make_shared<Positions>();
    for (std::size_t i = 0; i < table->size(); ++i) positions_->emplace((*table)[i].key, i);
  }
  return const_cast<Value*>(std::as_const(*this).find(key));
}

Value* Value::find_path(std::string_view path) {
  return const_cast<Value*>(std::as_const(*this).find_path(path));
}

const Value& Value::at(std::string_view key) const {
  if (const Value* found = find(key)) return *found;
  throw Failure(fmt::format("'{}' is missing", key));
}

Value& Value::set(std::string_view key, Value value) {
  if (Value* found = find(key)) return *found = std::move(value);
  auto& table = const_cast<Table&>(get<Table>("a table"));
  if (positions_.use_count() > 1) positions_ = std::make_shared<Positions>(*positions_);
  if (positions_) positions_->emplace(key, table.size());
  table.push_back({std::string(key), std::move(value)});
  return table.back().value;
}

bool Value::erase(std::string_view key) {
  return std::erase_if(members(), [&](const Member& member) { return member.key == key; }) > 0;
}

bool Value::operator==(const Value& other) const {
  if (is_integer() && other.is_integer()) return integer() == other.integer();
  if (is_number() && other.is_number()) return number() == other.number();
  if (data_.index() != other.data_.index()) return false;
  if (is_bool()) return boolean() == other.boolean();
  if (is_string()) return string() == other.string();
  if (is_array()) return items() == other.items();
  if (is_null()) return true;
  return members().size() == other.members().size() &&
         std::ranges::all_of(members(), [&](const Member& member) {
           const Value* theirs = other.find(member.key);
           return theirs != nullptr && *theirs == member.value;
         });
}

std::string join_key(std::string_view path, std::string_view key) {
  return path.empty() ? std::string(key) : fmt::format("{}.{}", path, key);
}

void for_each_leaf(const Value& value, FunctionRef<void(const Value&)> visit) {
  if (value.is_array()) {
    for (const Value& item : value.items()) for_each_leaf(item, visit);
  } else if (value.is_table()) {
    for (const Value::Member& member : value.members()) for_each_leaf(member.value, visit);
  } else {
    visit(value);
  }
}

Value::Table flatten(const Value& table) {
  Value::Table leaves;
  for (const auto& [key, value] : table.members()) {
    if (!value.is_table()) {
      leaves.push_back({key, value});
      continue;
    }
    for (auto& leaf : flatten(value)) {
      leaves.push_back({join_key(key, leaf.key), std::move(leaf.value)});
    }
  }
  return leaves;
}

}  // namespace rltrain
