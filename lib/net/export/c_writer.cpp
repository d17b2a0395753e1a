#include "net/export/c_writer.hpp"

#include <algorithm>
#include <cmath>

namespace rltrain {

const CFunction c_copy{"copy", R"(
static void copy(const float* from, long count, float* to) {
  for (long i = 0; i < count; ++i) to[i] = from[i];
})"};

const CFunction c_add{"add", R"(
static void add(const float* x, long count, float* sum) {
  for (long i = 0; i < count; ++i) sum[i] += x[i];
})"};

const CFunction c_zero{"zero", R"(
static void zero(long count, float* to) {
  for (long i = 0; i < count; ++i) to[i] = 0.0f;
})"};

const CFunction c_sigmoid{"sigmoid", R"(
static float sigmoid(float x) { return 1.0f / (1.0f + expf(-x)); })"};

std::string c_literal(float value) {
  if (std::isinf(value)) return value > 0 ? "INFINITY" : "-INFINITY";
  return fmt::format("{:#}f", value);
}

// '*' could end the comment, '?' start a trigraph, and '\' join two lines.
std::string c_comment_text(std::string_view text) {
  std::string safe(text);
  std::ranges::replace_if(
      safe, [](char c) { return c < ' ' || c > '~' || c == '*' || c == '?' || c == '\\'; }, '_');
  return safe;
}

std::string c_offset(const std::string& pointer, std::size_t offset) {
  return offset == 0 ? pointer : fmt::format("{} + {}", pointer, offset);
}

std::string CWriter::floats(std::span<const float> values, const std::string& label) {
  constexpr std::size_t per_line = 6;
  if (const auto known = labelled_.find(label); known != labelled_.end()) return known->second;
  std::string name = fmt::format("c{}", arrays_++);
  constants_ += "\n";
  if (!label.empty()) {
    labelled_[label] = name;
    constants_ += fmt::format("/* {} */\n", c_comment_text(label));
  }
  constants_ += fmt::format("static const float {}[{}] = {{", name, values.size());
  for (std::size_t i = 0; i < values.size(); ++i)
    constants_ += (i % per_line == 0 ? "\n  " : " ") + c_literal(values[i]) + ",";
  constants_ += "\n};\n";
  constant_count_ += values.size();
  return name;
}

void CWriter::use(const CFunction& function) {
  if (!used_.insert(function.name).second) return;
  for (const CFunction* callee : function.callees) use(*callee);
  functions_ += fmt::format("{}\n", function.source);
}

void CWriter::statement(std::string_view text) {
  statements_ += fmt::format("{:{}}{}\n", "", 2 * depth_, text);
}

void CWriter::open_block(const std::string& head) {
  statement(head + " {");
  ++depth_;
}

void CWriter::close_block() {
  --depth_;
  statement("}");
}

Range CWriter::allocate(std::size_t size) {
  Range range{0, size};
  for (const auto& [offset, end] : allocated_) {
    if (range.end() <= offset) break;
    range.offset = end;
  }
  allocated_[range.offset] = range.end();
  scratch_size_ = std::max(scratch_size_, range.end());
  return range;
}

}  // namespace rltrain
