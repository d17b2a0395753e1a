#pragma once

#include "env/step_buffers.hpp"

namespace rltrain {

/// What it takes to repeat one copy's current episode, and to notice at once if it goes otherwise.
struct EpisodeJournal {
  /// Walks through a journal as its episode is repeated.
  class Reader {
   public:
    explicit Reader(const EpisodeJournal& journal) : rest_(journal.entries) {}

    /// Whether the copy's reset or latest turn gave what it had given before.
    bool matches(const BatchStep& step, std::size_t env_index);
    /// Writes the copy's next actions. Returns false if there are no more.
    bool take_actions(StepBuffers& buffers, std::size_t env_index);

   private:
    std::string_view rest_;
    bool is_at_start_ = true;
  };

  void start(const BatchStep& step, std::size_t env_index);
  /// Before a turn.
  void add_actions(const BatchStep& step, std::size_t env_index);
  /// After a turn. If that has ended the episode, the next one starts.
  void add_result(const BatchStep& step, std::size_t env_index);

  /// The checksum of the first observations; and for each turn the actions that were taken, and the
  /// checksum of the rewards and observations. Empty once the episode is too long.
  std::string entries;
};

}  // namespace rltrain
