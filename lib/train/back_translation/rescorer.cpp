#include "train/back_translation/rescorer.hpp"

#include <algorithm>
#include <cmath>

namespace rltrain {

std::size_t Rescorer::pick(std::span<const BeamSearch::Candidate> candidates) {
  std::vector<SpeakerRunner::Prompt> prompts;
  for (const BeamSearch::Candidate& candidate : candidates) prompts.push_back({candidate.encoding});
  std::vector<double> scores = speaker_.log_likelihoods(prompts);
  for (std::size_t i = 0; i < scores.size(); ++i)
    scores[i] = std::lerp(candidates[i].log_probability, scores[i], weight_);
  return static_cast<std::size_t>(std::ranges::max_element(scores) - scores.begin());
}

}  // namespace rltrain
