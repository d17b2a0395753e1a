// One tree type for TOML and JSON data, so that only one source file needs each library's header.
#pragma once

#include <concepts>
#include <cstdint>
#include <filesystem>
#include <initializer_list>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "base/function_ref.hpp"

namespace rltrain {

/// A text that values were read from.
struct Source {
  std::string name;
  std::string text;
  std::filesystem::path directory;  // The base for its relative paths.
  bool is_file = true;              // False for --set, whose errors show no line number.
  std::string stands_in_for{};      // The file that was asked for, if that does not exist.
};

/// Where a key and its value were written. Positions count from 1.
struct Origin {
  std::shared_ptr<const Source> source;
  std::size_t line = 0;
  std::size_t key_column = 0;
  std::size_t value_column = 0;
};

/// Null, a boolean, a number, a string, an array, or a table that keeps its keys in order. An
/// accessor of the wrong type throws Failure.
class Value {
 public:
  struct Member;
  using Array = std::vector<Value>;
  using Table = std::vector<Member>;

  Value();
  Value(bool value);
  Value(std::int64_t value);
  template <std::integral Integer>
  Value(Integer value) : Value(static_cast<std::int64_t>(value)) {}
  Value(double value);
  Value(std::string value);
  Value(std::string_view value);
  Value(const char* value);
  Value(Array value);
  Value(const Value&);
  Value(Value&&) noexcept;
  Value& operator=(const Value&);
  Value& operator=(Value&&) noexcept;
  ~Value();

  static Value table(std::initializer_list<Member> members);
  static Value table();

  bool is_null() const;
  bool is_bool() const;
  bool is_integer() const;
  bool is_number() const;
  bool is_string() const;
  bool is_array() const;
  bool is_table() const;
  /// "a number", "a table"...
  std::string_view type_name() const;

  bool boolean() const;
  std::int64_t integer() const;
  /// Null, which is how JSON spells a number that is not finite, reads as NaN.
  double number() const;
  const std::string& string() const;
  const Array& items() const;
  Array& items();
  const Table& members() const;
  Table& members();

  /// The member named `key`, or null if there is none or this is no table.
  const Value* find(std::string_view key) const;
  Value* find(std::string_view key);
  /// Like `find`, for a dotted path through nested tables and arrays: "network.hidden.0".
  const Value* find_path(std::string_view path) const;
  Value* find_path(std::string_view path);
  const Value& at(std::string_view key) const;
  Value& set(std::string_view key, Value value);
  bool erase(std::string_view key);

  /// Equality ignores origins and the order of keys.
  bool operator==(const Value& other) const;

  Origin origin;

 private:
  template <class T>
  const T& get(std::string_view wanted) const;
  struct Positions;
  bool is_indexed() const;

  std::variant<std::monostate, bool, std::int64_t, double, std::string, Array, Table> data_;
  /// A large table's hash index, shared with its copies. The non-const `find` builds it, and the
  /// non-const `members` drops it.
  std::shared_ptr<Positions> positions_;
};

struct Value::Member {
  std::string key;
  Value value;
};

/// The array index that a key of digits stands for.
std::optional<std::size_t> as_index(std::string_view key);

/// "a.b" from "a" and "b"; "b" from "" and "b".
std::string join_key(std::string_view path, std::string_view key);

/// Visits every value that is neither a table nor an array, at any depth.
void for_each_leaf(const Value& value, FunctionRef<void(const Value&)> visit);

/// The leaves of a nested table, under dotted keys.
Value::Table flatten(const Value& table);

}  // namespace rltrain
