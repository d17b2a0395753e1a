#pragma once

#include <fmt/format.h>

#include <map>
#include <set>

#include "base/matrix.hpp"
#include "base/text/strings.hpp"

namespace rltrain {

/// A static function of the generated C. A file contains only the functions that it calls.
struct CFunction {
  std::string_view name;
  std::string_view source;
  std::vector<const CFunction*> callees{};
};

/// copy(from, count, to), and zero(count, to).
extern const CFunction c_copy, c_zero, c_add;
/// sigmoid(x)
extern const CFunction c_sigmoid;

/// A float literal that reads back as exactly `value`.
std::string c_literal(float value);
/// `text` with '_' for each character that could end a comment, or change how a line is read.
std::string c_comment_text(std::string_view text);
/// `pointer + offset`
std::string c_offset(const std::string& pointer, std::size_t offset);

/// Gathers the constants, functions and statements of a C file, and lays out its scratch memory.
class CWriter {
 public:
  /// Adds an array and returns its C name. An array with a `label` is added only once, so tied
  /// layers share it.
  std::string floats(std::span<const float> values, const std::string& label = "");

  void use(const CFunction& function);
  void statement(std::string_view text);
  /// Starts a block after `head`, such as a loop's header.
  void open_block(const std::string& head);
  void close_block();
  void comment(std::string_view text) { statement("/* " + c_comment_text(text) + " */"); }
  /// Arguments are C expressions, integers or floats.
  template <class... Arguments>
  void call(const CFunction& function, const Arguments&... arguments) {
    use(function);
    statement(fmt::format("{}({});", function.name, join(Names{expression(arguments)...})));
  }

  /// Takes the first gap in the scratch memory that fits.
  Range allocate(std::size_t size);
  void release(Range range) { allocated_.erase(range.offset); }
  static std::string pointer_to(Range range) { return c_offset("scratch", range.offset); }

  std::size_t scratch_size() const { return scratch_size_; }
  std::size_t constant_bytes() const { return constant_count_ * sizeof(float); }
  /// The constants and functions, which go before any use.
  std::string definitions() const { return constants_ + functions_; }
  const std::string& statements() const { return statements_; }

 private:
  static std::string expression(const std::string& text) { return text; }
  static std::string expression(std::size_t number) { return std::to_string(number); }
  static std::string expression(float number) { return c_literal(number); }

  std::string constants_, functions_, statements_;
  std::map<std::string, std::string> labelled_;  // C names, by label.
  std::set<std::string_view> used_;
  std::map<std::size_t, std::size_t> allocated_;  // Ends, by offset.
  std::size_t arrays_ = 0, constant_count_ = 0, scratch_size_ = 0, depth_ = 1;
};

}  // namespace rltrain
