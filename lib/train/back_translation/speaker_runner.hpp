#pragma once

#include "env/runner.hpp"
#include "train/back_translation/speaker.hpp"

namespace rltrain {

/// Runs a speaker on a batch of transcripts. Its own dropout layers drop nothing.
class SpeakerRunner {
 public:
  struct Prompt {
    std::string transcript;
    Seed seed{0};  // For sampling words.
    /// A factor for each of a view's features. Empty to see them as they are.
    Floats mask{};
  };

  /// A call takes at most `num_envs` prompts. `speaker` must outlive this object.
  SpeakerRunner(const Speaker& speaker, std::size_t num_envs, Heartbeat& heartbeat);

  /// Each prompt's trajectory, with the speaker's words for it. `mode` is greedy or sample.
  std::vector<std::string> describe(std::span<const Prompt> prompts, Mode mode);
  /// The log-probability of each prompt's own words, and of ending there, given its trajectory.
  std::vector<double> log_likelihoods(std::span<const Prompt> prompts);

 private:
  /// Plays one episode for each prompt. Each then remains as its environment's previous episode.
  void play(std::span<const Prompt> prompts, Actor& actor);

  const Speaker& speaker_;
  Runner runner_;
  MatrixBuffer inputs_;
  Preprocessor preprocessor_;
};

}  // namespace rltrain
