#include "train/collect/rollout_archive.hpp"

#include <numeric>

#include "base/error.hpp"

namespace rltrain {
namespace {

/// A rollout's steps, as they are stored.
struct Columns {
  std::vector<std::size_t> lengths;
  std::vector<float> observations, actions, log_probabilities;
  std::vector<std::uint8_t> starts, generated;
  std::vector<std::uint64_t> seeds;
  std::vector<double> rewards;
  std::vector<DoneType> dones;
  /// The observation after each step that ends its episode or its environment's part.
  std::vector<float> final_observations;

  void persist(const Archive& archive) {
    const auto column = [&](const char* name, auto& items) {
      if (archive.is_loading()) items.resize(archive.size_of(name));
      archive.array(name, items);
    };
    archive.array("lengths", lengths);
    column("observations", observations);
    column("actions", actions);
    column("log_probabilities", log_probabilities);
    column("starts", starts);
    column("generated", generated);
    column("seeds", seeds);
    column("rewards", rewards);
    column("dones", dones);
    column("final_observations", final_observations);
  }
};

Columns columns_of(const Rollout& rollout) {
  Columns columns;
  columns.lengths = rollout.lengths;
  const auto append = [](std::vector<float>& column, std::span<const float> row) {
    column.insert(column.end(), row.begin(), row.end());
  };
  for (std::size_t env_index = 0; env_index < rollout.num_envs(); ++env_index) {
    for (std::size_t t = 0; t < rollout.lengths[env_index]; ++t) {
      const auto [step, log_probability, seed, is_generated] = rollout.decision(t, env_index);
      append(columns.observations, step.observation);
      append(columns.actions, step.action);
      columns.log_probabilities.push_back(log_probability);
      columns.starts.push_back(step.starts ? 1 : 0);
      if (is_generated) columns.generated.push_back(*is_generated ? 1 : 0);
      columns.seeds.push_back(seed);
      columns.rewards.push_back(step.reward);
      columns.dones.push_back(step.done);
      if (step.done != DoneType::none || t + 1 == rollout.lengths[env_index])
        append(columns.final_observations, step.next_observation);
    }
  }
  return columns;
}

void fill(Rollout& rollout, const Columns& columns) {
  const std::size_t steps = std::reduce(columns.lengths.begin(), columns.lengths.end());
  check_equal(columns.rewards.size(), steps);
  const std::size_t width = rollout.observation(0, 0).size();
  const ConstMatrix observations{columns.observations.data(), steps, width};
  const ConstMatrix actions{columns.actions.data(), steps, rollout.action(0, 0).size()};
  const ConstMatrix finals{columns.final_observations.data(), steps, width};
  rollout.restart();
  for (std::size_t env_index = 0, i = 0, final = 0; env_index < rollout.num_envs(); ++env_index) {
    for (std::size_t left = columns.lengths[env_index]; left > 0; --left, ++i) {
      const bool is_final = columns.dones[i] != DoneType::none || left == 1;
      Decision decision{
          {observations.row(i), columns.starts[i] != 0, actions.row(i), columns.rewards[i],
           columns.dones[i], is_final ? finals.row(final++) : observations.row(i + 1)},
          columns.log_probabilities[i],
          columns.seeds[i]};
      if (!columns.generated.empty()) decision.is_generated = columns.generated[i] != 0;
      rollout.add(env_index, decision);
    }
  }
}

}  // namespace

void persist_rollout(const Archive& archive, Rollout& rollout) {
  Columns columns = columns_of(rollout);
  columns.persist(archive);
  if (archive.is_loading()) fill(rollout, columns);
}

}  // namespace rltrain
