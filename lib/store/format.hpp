#pragma once

#include <cstdint>

#include "base/error.hpp"
#include "base/os/file.hpp"
#include "base/value.hpp"

namespace rltrain {

/// The version of checkpoints, results.json and sweep.json.
inline constexpr std::int64_t format_version = 2;

/// The file was written by a newer rltrain. Unlike a damaged file, it must never be skipped and
/// overwritten.
class NewerFormat : public Failure {
 public:
  using Failure::Failure;
};

/// Rethrows `failure` as "cannot use `what`: cause". A NewerFormat stays a NewerFormat.
[[noreturn]] void rethrow_for(std::string_view what, const Failure& failure);

/// Throws NewerFormat if `format` is above `format_version`.
void require_known_format(std::int64_t format);

/// Reads a JSON file that has a "format", and upgrades it to the current format. Throws Failure,
/// naming the file, if it is absent, damaged or newer.
Value read_document(const Path& path);

}  // namespace rltrain
