#pragma once

#include "train/back_translation/speaker_runner.hpp"
#include "train/eval/beam_search.hpp"

namespace rltrain {

/// Pragmatic inference (Fried et al., 2018). Of a beam's trajectories it picks the highest
///     weight × log P_speaker(instruction | trajectory)
///         + (1 - weight) × log P_follower(trajectory | instruction).
class Rescorer {
 public:
  Rescorer(const Speaker& speaker, double weight, std::size_t beam_width, Heartbeat& heartbeat)
      : weight_(weight), speaker_(speaker, beam_width, heartbeat) {}

  /// The index of the best candidate; the first on a tie.
  std::size_t pick(std::span<const BeamSearch::Candidate> candidates);

 private:
  double weight_;
  SpeakerRunner speaker_;
};

}  // namespace rltrain
