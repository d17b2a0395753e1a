// Reads CSV as spreadsheets save it, in any locale.
#pragma once

#include <vector>

#include "base/text/strings.hpp"

namespace rltrain {

struct Spreadsheet {
  struct Row {
    std::size_t line;
    Names cells;  // Trimmed, and without the empty ones at the end.
  };

  char separator = ',';
  /// Without empty rows, and without comments, which start with '#'.
  std::vector<Row> rows;
};

/// The separator is a comma, a semicolon or a tab: the one that a first line "sep=;" names, or else
/// the commonest in the header. Throws Failure.
Spreadsheet parse_spreadsheet(std::string_view bytes);

/// Reads numbers with a decimal point or comma, and with thousands grouped or not. A number such as
/// 1,234 could be either, so the other numbers of its columns decide.
class NumberReader {
 public:
  NumberReader(const Spreadsheet& sheet, std::initializer_list<std::size_t> columns);
  /// Throws Failure unless the cell is one finite number, which can be read in only one way.
  double read(const std::string& cell) const;

 private:
  std::string marks_;  // The decimal marks that the file may be using.
};

}  // namespace rltrain
