// Tables and text for other documents. Names are escaped, so they never become markup.
#pragma once

#include "base/text/strings.hpp"

namespace rltrain {

struct TextTable {
  /// The first is the header. A shorter row ends in empty cells.
  std::vector<Names> rows;
  std::size_t label_columns;  // These come first, and are left-aligned.
  Names notes;
};

std::string to_markdown(const TextTable& table);
/// A tabular that needs no package. The notes follow as comments, for a caption.
std::string to_latex(const TextTable& table);

std::string escape_xml(std::string_view text);

}  // namespace rltrain
