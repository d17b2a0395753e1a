#include "store/format.hpp"

#include <fmt/format.h>

#include "base/error.hpp"
#include "base/text/json.hpp"
#include "store/migration/upgrade.hpp"

namespace rltrain {

void rethrow_for(std::string_view what, const Failure& failure) {
  const std::string message = fmt::format("cannot use {}: {}", what, failure.what());
  if (dynamic_cast<const NewerFormat*>(&failure) != nullptr) throw NewerFormat(message);
  throw Failure(message);
}

void require_known_format(std::int64_t format) {
  if (format > format_version) {
    throw NewerFormat(fmt::format("it has format {}, from a newer rltrain; this one reads up to {}",
                                  format, format_version));
  }
}

Value read_document(const Path& path) {
  const std::string text = read_file(path, largest_json);
  try {
    Value document = parse_json(text);
    require_known_format(document.at("format").integer());
    return upgrade_document(std::move(document));
  } catch (const Failure& failure) {
    rethrow_for(path.string(), failure);
  }
}

}  // namespace rltrain
