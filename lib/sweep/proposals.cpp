#include "sweep/proposals.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/os/replace_file.hpp"
#include "base/text/json.hpp"

namespace rltrain {
namespace {

std::optional<TrialSpec> read_proposal(const SweepDesign& design, const Path& path,
                                       std::size_t number) try {
  const Value record = parse_json(read_file(path));
  TrialSpec trial{number, record.at("parameters")};
  for (const SweepParameter& parameter : design.parameters) {
    if (trial.parameters.find(parameter.key) == nullptr) return std::nullopt;
  }
  if (const Value* rung = record.find("rung")) {
    trial.fork = {static_cast<std::size_t>(rung->integer()), record.at("replaces").string(),
                  record.at("ancestors").items()};
    if (trial.fork->rung == 0 || trial.fork->ancestors.empty()) return std::nullopt;
  }
  return trial;
} catch (const Failure&) {
  return std::nullopt;
}

}  // namespace

std::unique_ptr<Proposer> make_proposer(const SweepDesign& design) {
  if (design.options.method == SweepOptions::Method::tpe) return make_tpe(design);
  return design.options.method == SweepOptions::Method::pbt ? make_pbt(design) : nullptr;
}

void write_proposal(const TrialSpec& trial, const SweepDirectory& directory) {
  Value record = Value::table({{"parameters", trial.parameters}});
  if (trial.fork) {
    record.set("rung", trial.fork->rung);
    record.set("replaces", trial.fork->replaces);
    record.set("ancestors", trial.fork->ancestors);
  }
  make_directories(directory.trial(trial.name()));
  replace_file(directory.proposal(trial.name()), to_json(record) + "\n");
}

void restore_proposals(const SweepDesign& design, const Value& summary,
                       const SweepDirectory& directory, Log& log) {
  std::map<std::size_t, const Value*> entries;
  for (const Value& entry : summary.at("trials").items())
    entries[as_index(entry.at("trial").string()).value_or(0)] = &entry;
  std::map<std::string, TrialSpec> earlier;  // A parent has a lower number than its forks.
  for (const auto& [number, entry] : entries) {
    TrialSpec trial{number, entry->at("parameters")};
    if (const Value* parent = entry->find("parent")) {
      trial.fork = {
          static_cast<std::size_t>(entry->at("forked_at").integer() / design.generation_steps()),
          entry->at("replaces").string(), design.lineage(earlier.at(parent->string()))};
    }
    earlier.emplace(trial.name(), trial);
    const Path path = directory.proposal(trial.name());
    if (design.numbers.contains(number) || read_proposal(design, path, number)) continue;
    log.warn(path.string() + " is missing or damaged; it is written again");
    write_proposal(trial, directory);
  }
}

std::vector<TrialSpec> read_new_proposals(const SweepDesign& design,
                                          const SweepDirectory& directory) {
  std::vector<TrialSpec> trials;
  std::error_code absent;
  for (const Path& path : std::filesystem::directory_iterator(directory.trials(), absent)) {
    const std::string name = path.filename();
    const std::optional<std::size_t> number = as_index(name);
    if (!number || design.numbers.contains(*number)) continue;
    if (auto trial = read_proposal(design, directory.proposal(name), *number))
      trials.push_back(std::move(*trial));
  }
  std::ranges::sort(trials, {}, &TrialSpec::number);
  return trials;
}

}  // namespace rltrain
