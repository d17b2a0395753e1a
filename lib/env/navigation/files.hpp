// A user's own data, in Room-to-Room's formats.
#pragma once

#include "config/fields.hpp"
#include "env/navigation/corpus.hpp"

namespace rltrain::navigation {

struct FileOptions : Options {
  std::optional<Path> data, connectivity, features;

  void declare(Fields& fields) override;
  void validate(const std::string& path) const override;
};

/// Requires `options.data`. Throws KeyError, naming the file and the record.
std::unique_ptr<Corpus> open_corpus(const FileOptions& options);

}  // namespace rltrain::navigation
