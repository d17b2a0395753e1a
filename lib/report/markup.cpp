#include "report/markup.hpp"

#include <fmt/format.h>

#include <map>

#include "base/text/encoding.hpp"

namespace rltrain {
namespace {

using Escapes = std::map<char, std::string>;

/// A control character becomes a space.
std::string escape(std::string_view text, const Escapes& escapes) {
  std::string escaped;
  for (const char letter : text) {
    const auto found = escapes.find(letter);
    const bool is_control = static_cast<unsigned char>(letter) < ' ' || letter == '\x7f';
    escaped += found != escapes.end() ? found->second : std::string(1, is_control ? ' ' : letter);
  }
  return escaped;
}

Escapes with_backslashes(std::string_view letters, Escapes escapes) {
  for (const char letter : letters) escapes[letter] = {'\\', letter};
  return escapes;
}

std::string escape_markdown(std::string_view text) {
  // Brackets make a link only before a parenthesis, so an interval needs no backslash.
  static const Escapes escapes = with_backslashes("\\`*_|<>&~$", {});
  return replace_all(escape(text, escapes), "](", "]\\(");
}

std::string escape_latex(std::string_view text) {
  static const Escapes escapes = with_backslashes("_%&#${}", {{'\\', "\\textbackslash{}"},
                                                              {'~', "\\textasciitilde{}"},
                                                              {'^', "\\textasciicircum{}"},
                                                              {'<', "\\textless{}"},
                                                              {'>', "\\textgreater{}"},
                                                              {'|', "\\textbar{}"}});
  // TeX would join hyphens into dashes. The second pass is for a run of three or more.
  return replace_all(replace_all(escape(text, escapes), "--", "-{}-"), "--", "-{}-");
}

std::string join_row(const TextTable& table, Names row,
                     std::string (*escape_cell)(std::string_view), std::string_view separator) {
  row.resize(table.rows.front().size());
  for (std::string& cell : row) cell = escape_cell(cell);
  return join(row, separator);
}

}  // namespace

std::string to_markdown(const TextTable& table) {
  std::string text;
  for (const Names& row : table.rows) {
    text += fmt::format("| {} |\n", join_row(table, row, escape_markdown, " | "));
    if (&row != &table.rows.front()) continue;
    for (std::size_t i = 0; i < row.size(); ++i) text += i < table.label_columns ? "|---" : "|---:";
    text += "|\n";
  }
  return fmt::format("{}\n{}\n", text, escape_markdown(join(table.notes, " ")));
}

std::string to_latex(const TextTable& table) {
  std::string columns(table.label_columns, 'l');
  columns.resize(table.rows.front().size(), 'r');
  std::string text = fmt::format("\\begin{{tabular}}{{{}}}\n\\hline\n", columns);
  for (const Names& row : table.rows) {
    const std::string line = join_row(table, row, escape_latex, " & ");
    // A row's first '[' or '*' would be read as an argument of the line break before it.
    text +=
        (line.find_first_of("[*") == line.find_first_not_of(' ') ? "{}" : "") + line + " \\\\\n";
    if (&row == &table.rows.front()) text += "\\hline\n";
  }
  text += "\\hline\n\\end{tabular}\n";
  for (const std::string& note : table.notes) text += fmt::format("% {}\n", escape_latex(note));
  return text;
}

std::string escape_xml(std::string_view text) {
  static const Escapes escapes{{'<', "&lt;"}, {'>', "&gt;"}, {'&', "&amp;"}, {'"', "&quot;"}};
  return escape(decode_text(text), escapes);
}

}  // namespace rltrain
