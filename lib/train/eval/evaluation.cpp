#include "train/eval/evaluation.hpp"

#include "train/eval/score_labels.hpp"

namespace rltrain {

Value to_value(const Evaluation& evaluation) {
  Value entry = Value::table({{"step", evaluation.step},
                              {"seconds", evaluation.seconds},
                              {"split", evaluation.split},
                              {"metrics", evaluation.metrics}});
  if (evaluation.has_same_episodes) entry.set(same_episodes_key, true);
  return entry;
}

std::vector<Evaluation> evaluations_from_value(const Value& array) {
  std::vector<Evaluation> evaluations;
  for (const Value& item : array.items()) {
    evaluations.push_back({item.at("step").integer(), item.at("seconds").number(),
                           item.at("split").string(), item.at("metrics"),
                           item.find(same_episodes_key) != nullptr});
  }
  return evaluations;
}

}  // namespace rltrain
