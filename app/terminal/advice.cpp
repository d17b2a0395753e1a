#include "terminal/advice.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace rltrain {
namespace {

/// The share of the time above which a phase gets advice. Learning and stepping are the real work,
/// so their threshold is higher.
double advice_threshold(std::string_view phase) {
  return phase == "train" || phase == "env" ? 0.7 : 0.35;
}

class Adviser {
 public:
  explicit Adviser(const Value& results) : results_(results) {}

  std::string about(std::string_view phase) const {
    if (phase == "env") return about_environment();
    if (phase == "train") return about_learning();
    if (phase == "sync") return about_waiting();
    if (phase == "predict")
      return "raise env.count, so that each pass of the network acts for more";
    if (phase == "eval")
      return has("final.holdout") ? "raise eval.every, or lower eval.episodes" : "raise eval.every";
    if (phase == "checkpoint") return "raise eval.every and checkpoint.seconds";
    if (phase != "summary") return "raise algorithm.rollout, for fewer and longer rounds";
    if (number("config.log.summaries") == 0) return "raise log.every";
    return has("config.log.every") ? "raise log.summaries or log.every" : "raise log.summaries";
  }

  /// Whether acting and learning both take long, and a core is free to run them in parallel.
  bool could_overlap() const {
    const double shorter =
        std::min(number("time.env") + number("time.predict"), number("time.train"));
    return !has("actors") && threads_per_core() < 1 && shorter > 0.25 * number("seconds");
  }

 private:
  bool has(std::string_view path) const { return results_.find_path(path) != nullptr; }
  double number(std::string_view path) const {
    return has(path) ? results_.find_path(path)->number() : 0;
  }
  /// With several ranks this is at least 1, since their placement is unknown.
  double workers_per_core() const {
    const double ratio = number("config.sync.workers") / number("provenance.cores");
    return number("provenance.ranks") > 1 ? std::max(ratio, 1.0) : ratio;
  }
  double threads_per_core() const {
    const double threads = std::max(number("config.run.threads"), 1.0);
    return has("actors") ? workers_per_core() + threads / number("provenance.cores")
                         : workers_per_core() * threads;
  }

  // A worker's other threads sleep while its Python processes step.
  std::string about_environment() const {
    if (has("config.env.processes")) {
      if (workers_per_core() * number("config.env.processes") < 1)
        return "raise env.processes, with env.count at least as high";
      return has("config.env.vector") ? "add cores for env.processes, or write it in C"
                                      : "vectorise the environment, or write it in C";
    }
    return threads_per_core() < 1 ? "raise sync.workers"
           : has("actors") ? "add cores for sync.workers, or use barrier, in which all cores act"
                           : "add cores for sync.workers, or ranks under allreduce";
  }

  std::string about_learning() const {
    const std::string less = number("config.algorithm.epochs") > 1 ? "lower algorithm.epochs"
                             : has("config.algorithm.updates")
                                 ? "raise env.count, though each step then teaches less"
                                 : "raise env.count, for larger batches";
    const bool can_add_threads = !has("actors") || results_.at("backend") == "fused";
    if (threads_per_core() >= 1 || !can_add_threads) return less;
    return fmt::format("raise {}, or {}", has("actors") ? "run.threads" : "sync.workers", less);
  }

  std::string about_waiting() const {
    if (has("actors")) return about_environment();
    if (workers_per_core() > 1) return "lower sync.workers to the number of cores";
    if (number("config.run.threads") > 1 && threads_per_core() > 1) return "lower run.threads";
    if (number("config.sync.preempt") == 1 && number("time.env") > number("time.train"))
      return "set sync.preempt = 0.5, so that nobody waits for a slow rollout";
    return has("config.algorithm.minibatch") ? "raise algorithm.minibatch, for fewer updates"
                                             : "raise env.count, for more work between updates";
  }

  const Value& results_;
};

}  // namespace

std::optional<std::string> advise(const Value& results) {
  const double seconds = results.at("seconds").number();
  if (seconds < 1) return std::nullopt;
  for (const auto& [phase, spent] : results.at("time").members()) {
    if (spent.number() > advice_threshold(phase) * seconds)
      return fmt::format("to spend less in {}, {}", phase, Adviser(results).about(phase));
  }
  if (!Adviser(results).could_overlap()) return std::nullopt;
  return "to act and learn at the same time, set sync.kind = \"actor_learner\"";
}

}  // namespace rltrain
