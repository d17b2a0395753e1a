#include "train/eval/score_labels.hpp"

#include "train/eval/criterion.hpp"

namespace rltrain {

void label_mode(Value& score, Mode mode, std::size_t beam_width) {
  score.set("mode", mode_names()[static_cast<std::size_t>(mode)]);
  if (mode == Mode::beam) score.set("beam_width", beam_width);
}

bool has_held_out_scores(const Value& results) {
  const Value* is_repeated = results.find(same_episodes_key);
  return results.find_path("final.holdout") != nullptr &&
         (is_repeated == nullptr || *is_repeated == false);
}

Value labels_of(const Value& results) {
  const EvalOptions options = eval_options_of(results);
  const Value* mark = results.find(leakage_key);
  Value labels = Value::table({{leakage_key, mark != nullptr && *mark == true}});
  label_mode(labels, options.mode, options.beam_width);
  if (options.opponent) labels.set("opponent", *options.opponent);
  return labels;
}

std::string describe_labels(const Value& labelled) {
  Names parts;
  if (labelled.at("mode") == "sample") parts.emplace_back("sampled");
  if (const Value* width = labelled.find("beam_width"))
    parts.push_back("beam of " + std::to_string(width->integer()));
  if (const Value* opponent = labelled.find("opponent"))
    parts.push_back("against " + opponent->string());
  if (labelled.at(leakage_key) == true) parts.emplace_back(leakage_note);
  return join(parts);
}

}  // namespace rltrain
