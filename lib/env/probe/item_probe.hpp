// Looks for signs, in random play, that a part of the observation is a set of items.
#pragma once

#include <optional>

#include "rl/spaces/spaces.hpp"
#include "rl/transition.hpp"

namespace rltrain {

/// What random play has shown of one part, [N, W]. Parts go by their indices.
struct ItemEvidence {
  std::size_t part;
  /// A part [N] of zeros and ones, which was 0 exactly where an item was all zeros.
  std::optional<std::size_t> mask{};
  /// Set if choice `first_action` + i concerns item i: it changes that item, its reward depends on
  /// that item, or it is forbidden where that item is padding.
  std::optional<std::size_t> first_action{};
  /// Several episodes started, all with the same rows. So a row is always the same item.
  bool starts_alike = false;

  bool is_set(const Spaces& spaces) const {
    return mask || first_action || !spaces.observation[part].padding.empty();
  }
};

class ItemProbe {
 public:
  explicit ItemProbe(const Spaces& spaces);

  void add(const Transition& step);
  /// One for each part that has the shape of a set.
  std::vector<ItemEvidence> evidence() const;

 private:
  /// The Pearson correlation of a stream of pairs.
  struct Correlation {
    double count = 0, x = 0, y = 0, xx = 0, xy = 0, yy = 0;

    void add(double first, double second);
    /// In standard errors of a correlation that is truly 0.
    double score() const;
  };

  /// The evidence that the choices from `first_action` on pick the items.
  struct Alignment {
    std::size_t first_action;
    std::vector<Correlation> changes;  // For each item: being chosen, with its change.
    std::vector<Correlation> rewards;  // For each feature and item: the reward, when it is chosen.
    bool forbids_padding = true;

    /// The strength of its strongest sign.
    double strength() const;
  };

  struct Candidate {
    std::size_t part, count, width;
    std::vector<std::size_t> masks;  // Those that every step so far has agreed with.
    std::vector<Alignment> alignments;
    bool has_padding = false;
    std::size_t used_rows = 0;        // All later rows have always been padding.
    std::vector<float> first_rows{};  // As the first episode started.
    bool starts_alike = true;
  };

  /// The items' total score if nearly all with enough samples show a sign in `direction`, or else
  /// 0.
  static double strength(std::span<const Correlation> items, double direction);
  void watch_start(Candidate& candidate, std::span<const float> row) const;
  void watch_padding(Candidate& candidate, std::span<const float> row) const;
  void watch_choice(Candidate& candidate, const Transition& step) const;

  RowLayout layout_;
  std::vector<Candidate> candidates_;
  std::size_t choices_, starts_ = 0;
};

}  // namespace rltrain
