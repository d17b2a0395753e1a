#include "report/spreadsheet.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <regex>
#include <set>
#include <utility>

#include "base/error.hpp"
#include "base/text/encoding.hpp"

namespace rltrain {
namespace {

/// No-break spaces become plain ones, and minus signs hyphens.
std::string in_plain_characters(std::string text) {
  for (const auto& [fancy, plain] : {std::pair{"\u00a0", " "}, {"\u202f", " "}, {"\u2212", "-"}})
    text = replace_all(std::move(text), fancy, plain);
  return text;
}

bool is_skipped(std::string_view line) { return trim(line).empty() || trim(line).starts_with('#'); }

/// Reads one row from the front of `text`, by RFC 4180. A quoted cell may hold line ends.
Names take_row(std::string_view& text, char separator, std::size_t& line) {
  Names cells(1);
  bool is_quoted = false;
  const std::size_t first_line = line;
  while (!text.empty()) {
    const char letter = text.front();
    text.remove_prefix(1);
    line += letter == '\n' ? 1 : 0;
    if (letter == '"' && is_quoted && text.starts_with('"')) {
      cells.back() += letter;
      text.remove_prefix(1);
    } else if (letter == '"' && (is_quoted || trim(cells.back()).empty())) {
      is_quoted = !is_quoted;
    } else if (is_quoted || (letter != separator && letter != '\n')) {
      cells.back() += letter;
    } else if (letter == separator) {
      cells.emplace_back();
    } else {
      break;
    }
  }
  if (is_quoted) throw Failure(fmt::format("line {}: a quote is never closed", first_line));
  for (std::string& cell : cells) cell = std::string(trim(cell));
  while (!cells.empty() && cells.back().empty()) cells.pop_back();
  return cells;
}

/// The cell's value if `mark` is its decimal mark, and the other mark, a space or an apostrophe
/// groups thousands.
std::optional<double> read_with_mark(const std::string& cell, char mark) {
  constexpr std::size_t longest_number = 64;
  static const std::regex with_point(
      R"([-+]?([1-9]\d{0,2}([, ']\d{3})+|\d*)(\.\d*)?([eE][-+]?\d+)?)");
  static const std::regex with_comma(
      R"([-+]?([1-9]\d{0,2}([. ']\d{3})+|\d*)(,\d*)?([eE][-+]?\d+)?)");
  if (cell.size() > longest_number ||
      !std::regex_match(cell, mark == '.' ? with_point : with_comma))
    return std::nullopt;
  std::string plain = cell.substr(cell.starts_with('+') ? 1 : 0);
  std::erase_if(plain, [mark](char letter) {
    return letter != mark && std::string_view(",. '").find(letter) != std::string_view::npos;
  });
  std::ranges::replace(plain, mark, '.');
  double value = 0;
  const auto [end, error] = std::from_chars(plain.data(), plain.data() + plain.size(), value);
  return error == std::errc() && std::isfinite(value) ? std::optional(value) : std::nullopt;
}

}  // namespace

Spreadsheet parse_spreadsheet(std::string_view bytes) {
  if (bytes.starts_with("PK\x03\x04") || bytes.starts_with("\xd0\xcf\x11\xe0"))
    throw Failure("it is a workbook; save it as CSV");
  const std::string decoded = in_plain_characters(decode_text(bytes));
  std::string_view text = decoded;
  Spreadsheet sheet;
  bool knows_separator = false;
  for (std::size_t line = 1; !text.empty();) {
    const std::string_view next = text.substr(0, text.find('\n'));
    const bool names_separator = !knows_separator && next.size() == 5 && next.starts_with("sep=");
    if (names_separator || is_skipped(next)) {
      if (names_separator) sheet.separator = next.back();
      knows_separator |= names_separator;
      text.remove_prefix(std::min(next.size() + 1, text.size()));
      ++line;
      continue;
    }
    if (!std::exchange(knows_separator, true)) {
      sheet.separator = std::ranges::max({',', ';', '\t'}, {},
                                         [&](char c) { return std::ranges::count(next, c); });
    }
    const std::size_t start = line;
    if (Names cells = take_row(text, sheet.separator, line); !cells.empty())
      sheet.rows.push_back({start, std::move(cells)});
  }
  return sheet;
}

NumberReader::NumberReader(const Spreadsheet& sheet, std::initializer_list<std::size_t> columns) {
  std::set<char> shown;
  bool has_comma = false;
  for (const Spreadsheet::Row& row : sheet.rows) {
    for (const std::size_t column : columns) {
      if (column >= row.cells.size()) continue;
      const bool fits_point = read_with_mark(row.cells[column], '.').has_value();
      if (fits_point != read_with_mark(row.cells[column], ',').has_value())
        shown.insert(fits_point ? '.' : ',');
      has_comma |= row.cells[column].find(',') != std::string::npos;
    }
  }
  // Spreadsheets separate with semicolons where the decimal mark is a comma.
  const bool is_plain = shown.empty() && !has_comma && sheet.separator != ';';
  marks_ = is_plain ? "." : shown.size() == 1 ? std::string(1, *shown.begin()) : ".,";
}

double NumberReader::read(const std::string& cell) const {
  std::set<double> readings;
  for (const char mark : marks_) {
    if (const std::optional<double> value = read_with_mark(cell, mark)) readings.insert(*value);
  }
  if (readings.size() == 1) return *readings.begin();
  if (readings.empty()) throw Failure(fmt::format("'{}' is no number", cell.substr(0, 80)));
  throw Failure(
      fmt::format("'{}' may be {} or {}; write it without grouping, or with another decimal", cell,
                  *readings.begin(), *readings.rbegin()));
}

}  // namespace rltrain
