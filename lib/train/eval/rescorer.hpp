#pragma once

#include "train/collect/speaker_runner.hpp"
#include "train/eval/beam_search.hpp"

namespace rltrain {

/// Pragmatic inference (Fried et al., 2018). Of a beam's trajectories it picks the highest
///     weight × log P_speaker(instruction | trajectory)
///         + (1 - weight) × log P_follower(trajectory | instruction).
class Rescorer {
 public:
  struct Options {
    const Speaker* speaker;
    double weight;
  };

  Rescorer(Options options, std::size_t beam_width, Heartbeat& heartbeat)
      : weight_(options.weight), speaker_(*options.speaker, beam_width, heartbeat) {}

  /// Of equals, the first.
  const BeamSearch::Candidate& pick(std::span<const BeamSearch::Candidate> candidates);

 private:
  double weight_;
  SpeakerRunner speaker_;
};

}  // namespace rltrain
