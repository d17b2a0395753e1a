// Generates buildings and instructions from a seed.
#pragma once

#include "config/fields.hpp"
#include "env/navigation/corpus.hpp"

namespace rltrain::navigation {

/// The default counts match Room-to-Room's.
struct GeneratorOptions : Options {
  std::int64_t seed = 1;
  std::size_t buildings = 61;
  std::size_t unseen_buildings = 11;
  std::size_t test_buildings = 18;
  std::size_t paths = 77;
  std::size_t channels = 32;
  bool test_goals = false;

  void declare(Fields& fields) override;
};

/// The splits that a generated corpus has.
Names generated_splits();

std::unique_ptr<Corpus> generate_corpus(const GeneratorOptions& options);

}  // namespace rltrain::navigation
