#include "report/references.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>

#include "base/error.hpp"
#include "base/text/suggestion.hpp"
#include "report/spreadsheet.hpp"

namespace rltrain {
namespace {

constexpr std::size_t largest_reference_file = 16 << 20;

/// The positions of task, low and high.
std::array<std::size_t, 3> find_columns(const Spreadsheet::Row& header) {
  std::array<std::size_t, 3> columns{};
  auto column = columns.begin();
  for (const char* title : {"task", "low", "high"}) {
    const auto count = std::ranges::count(header.cells, title, lowercase);
    if (count != 1) {
      throw Failure(
          fmt::format("line {}: its header needs one column '{}', as in task,low,high, and has {}",
                      header.line, title, abridge(header.cells)));
    }
    *column++ = find_name(header.cells, title).value();
  }
  return columns;
}

std::map<std::string, Reference> read_rows(const Spreadsheet& sheet) {
  if (sheet.rows.empty()) throw Failure("it is empty");
  const std::size_t width = sheet.rows.front().cells.size();
  const auto [task, low, high] = find_columns(sheet.rows.front());
  const NumberReader numbers(sheet, {low, high});
  std::map<std::string, Reference> references;
  for (const auto& [line, cells] : std::span(sheet.rows).subspan(1)) {
    try {
      if (cells.size() > width)
        throw Failure("it has more cells than the header; quote a number that has a comma");
      if (cells.size() <= std::max({task, low, high})) throw Failure("it has too few cells");
      if (cells[task].empty()) throw Failure("it names no task");
      const Reference reference{numbers.read(cells[low]), numbers.read(cells[high])};
      if (reference.low == reference.high) throw Failure("low and high are equal");
      const auto [entry, is_new] = references.emplace(cells[task], reference);
      if (entry->second.low != reference.low || entry->second.high != reference.high)
        throw Failure(fmt::format("'{}' already has other scores", cells[task]));
    } catch (const Failure& failure) {
      throw Failure(fmt::format("line {}: {}", line, failure.what()));
    }
  }
  return references;
}

}  // namespace

std::vector<Reference> read_references(const Path& file, const Names& tasks) try {
  const std::map<std::string, Reference> listed =
      read_rows(parse_spreadsheet(read_file(file, largest_reference_file)));
  Names names;
  for (const auto& [name, reference] : listed) names.push_back(name);
  std::vector<Reference> references;
  for (const std::string& task : tasks) {
    if (!listed.contains(task)) {
      const std::optional<std::string> closest = closest_name(names, task);
      throw Failure(fmt::format("it has no line for the task '{}'{}", task,
                                closest ? fmt::format("; the nearest is '{}'", *closest) : ""));
    }
    references.push_back(listed.at(task));
  }
  return references;
} catch (const Failure& failure) {
  throw UsageError(fmt::format("--normalize {}: {}", file.string(), failure.what()));
}

}  // namespace rltrain
