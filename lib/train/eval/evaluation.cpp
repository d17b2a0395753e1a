#include "train/eval/evaluation.hpp"

namespace rltrain {

Value to_value(const Evaluation& evaluation) {
  return Value::table({{"step", evaluation.step},
                       {"seconds", evaluation.seconds},
                       {"cpu_seconds", evaluation.cpu_seconds},
                       {"split", evaluation.split},
                       {"metrics", evaluation.metrics}});
}

std::vector<Evaluation> evaluations_from_value(const Value& array) {
  std::vector<Evaluation> evaluations;
  for (const Value& item : array.items()) {
    evaluations.push_back({item.at("step").integer(), item.at("seconds").number(),
                           item.at("split").string(), item.at("metrics"),
                           item.at("cpu_seconds").number()});
  }
  return evaluations;
}

}  // namespace rltrain
