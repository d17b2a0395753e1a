#include "terminal/table.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "config/toml_writer.hpp"

namespace rltrain {

std::string format_table(const std::vector<Names>& rows, std::string_view indent) {
  std::vector<std::size_t> widths;
  for (const Names& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  std::string text;
  for (const Names& row : rows) {
    std::string line(indent);
    for (std::size_t i = 0; i < row.size(); ++i) line += fmt::format("{:<{}}  ", row[i], widths[i]);
    text += line.substr(0, line.find_last_not_of(' ') + 1) + "\n";
  }
  return text;
}

std::string to_text(const TextTable& table) {
  std::vector<Names> rows = table.rows;
  for (Names& row : rows) {
    for (std::string& cell : row) cell = to_label(cell);
  }
  return format_table(rows) + "\n" + join(table.notes, "\n") + "\n";
}

}  // namespace rltrain
