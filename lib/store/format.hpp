#pragma once

#include <cstdint>

#include "base/error.hpp"
#include "base/os/file.hpp"
#include "base/value.hpp"

namespace rltrain {

/// The version of checkpoints, results.json and sweep.json.
inline constexpr std::int64_t format_version = 1;

/// Unlike a damaged file, one of these must never be passed over and replaced.
class NewerFormat : public Failure {
 public:
  using Failure::Failure;
};

/// Throws the same kind of Failure, as "cannot use `what`: cause".
[[noreturn]] void blame(std::string_view what, const Failure& failure);

/// Throws NewerFormat if `format` is one that this rltrain cannot know.
void require_known_format(std::int64_t format);

/// A JSON file with a "format". Throws Failure, naming it, if it is absent, damaged or newer.
Value read_document(const Path& path);

}  // namespace rltrain
