#include "renaming.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "base/error.hpp"

namespace rltrain {

void rename_all(const std::vector<std::string*>& names, const Names& assignments) {
  Names old;
  for (const std::string* name : names) {
    if (!find_name(old, *name)) old.push_back(*name);
  }
  std::map<std::string, std::string> renamed;
  for (const std::string& assignment : assignments) {
    // A name may hold '=' itself, so OLD is the longest one that the assignment starts with.
    const auto matched = [&](const std::string& name) {
      return assignment.starts_with(name + "=") ? name.size() + 1 : 0;
    };
    const std::string& found = *std::ranges::max_element(old, {}, matched);
    if (matched(found) == 0) {
      throw UsageError(fmt::format("--rename {}: expected OLD=NEW, where OLD is one of '{}'",
                                   assignment, join(old, "', '")));
    }
    renamed[found] = assignment.substr(matched(found));
  }
  for (std::string* name : names) {
    if (const auto found = renamed.find(*name); found != renamed.end()) *name = found->second;
  }
}

}  // namespace rltrain
