#include "rl/spaces/row_map.hpp"

#include <map>

namespace rltrain {

RowMap::RowMap(const Spaces& from, const Spaces& to) {
  const RowLayout source = from.row_layout(), target = to.row_layout();
  std::vector<Span> groups;
  std::map<std::string_view, std::size_t> positions;
  for (const ObservationPart& part : to.observation) positions.emplace(part.name, positions.size());
  for (std::size_t i = 0; i < source.parts.size(); ++i) {
    const ObservationPart& part = from.observation[i];
    const auto found = positions.find(part.name);
    if (found == positions.end()) continue;
    const ObservationPart& same = to.observation[found->second];
    if (same.type == part.type && same.size() == part.size())
      groups.push_back({source.parts[i], target.parts[found->second].offset});
  }
  for (std::size_t i = 0; i < source.annotations.size(); ++i) {
    const Range columns = source.annotations[i];
    if (columns.size > 0 && columns.size == target.annotations[i].size)
      groups.push_back({columns, target.annotations[i].offset});
  }

  std::ranges::sort(groups, {}, &Span::to);
  for (const Span& group : groups) {
    const bool continues = !spans_.empty() && spans_.back().from.end() == group.from.offset &&
                           spans_.back().to + spans_.back().from.size == group.to;
    if (continues) {
      spans_.back().from.size += group.from.size;
    } else {
      spans_.push_back(group);
    }
  }
  is_identity_ =
      source.width == target.width && spans_.size() == 1 && spans_[0].from.size == target.width;
}

}  // namespace rltrain
