#include "store/format.hpp"

#include <fmt/format.h>

#include "base/error.hpp"
#include "base/json.hpp"

namespace rltrain {

void require_known_format(std::int64_t format) {
  if (format > format_version) {
    throw Failure(fmt::format("it has format {}, from a newer rltrain; this one reads up to {}",
                              format, format_version));
  }
}

Value read_document(const Path& path) {
  const std::string text = read_file(path);
  try {
    Value document = parse_json(text);
    require_known_format(document.at("format").integer());
    return document;
  } catch (const Failure& failure) {
    throw Failure(fmt::format("cannot use {}: {}", path.string(), failure.what()));
  }
}

}  // namespace rltrain
