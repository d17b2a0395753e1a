#include "env/mujoco/own_body/rewards.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/bytes.hpp"
#include "config/key_error.hpp"

namespace rltrain {

Rewards::Rewards(const Named<RewardTerm>& terms, double seconds, Catalog& catalog)
    : terms_(terms), seconds_(seconds) {
  for (const auto& [name, term] : terms) {
    inputs_.push_back(find_inputs(term, "rewards." + name, catalog));
    episode_.totals.push_back(0);
    if (term.tracks_command()) episode_.errors.push_back(0);
  }
}

Rewards::Inputs Rewards::find_inputs(const RewardTerm& term, const std::string& option,
                                     Catalog& catalog) {
  Inputs inputs;
  for (const std::string& contact : term.air_time.value_or(Names())) {
    inputs.values.push_back(catalog.select(contact, option + ".air_time").values);
    inputs.memory.resize(inputs.memory.size() + inputs.values.back().size());
  }
  if (!term.of) return inputs;
  inputs.values.push_back(catalog.select(*term.of, option + ".of").values);
  const std::size_t size = inputs.values[0].size();
  if (term.rate) inputs.memory.resize(size);
  if (term.target_of) inputs.target = catalog.select(*term.target_of, option + ".target").values;
  const std::size_t targets = term.target_of ? inputs.target.size() : term.target.size();
  if (targets <= 1 || targets == size) return inputs;
  throw KeyError(
      option_key(option + ".target"),
      fmt::format("the target has {} numbers, but '{}' has {}", targets, *term.of, size));
}

Rewards::Episode Rewards::start_episode() {
  for (std::size_t index = 0; index < terms_.size(); ++index) {
    Inputs& inputs = inputs_[index];
    std::ranges::fill(inputs.memory, 0.0);
    if (terms_[index].second.rate) std::ranges::copy(inputs.values[0], inputs.memory.begin());
  }
  return std::exchange(episode_, {std::vector<double>(episode_.totals.size()),
                                  std::vector<double>(episode_.errors.size())});
}

double Rewards::earn(bool is_healthy) {
  double reward = 0;
  auto error = episode_.errors.begin();
  for (std::size_t index = 0; index < terms_.size(); ++index) {
    const RewardTerm& term = terms_[index].second;
    double amount = is_healthy ? 1 : 0;
    if (term.air_time) amount = landings(term, inputs_[index]);
    if (term.of) {
      const auto [norm, squared_distance] = measure(term, inputs_[index]);
      amount = norm;
      if (term.tracks_command()) *error++ += std::sqrt(squared_distance);
    }
    episode_.totals[index] += term.weight * amount;
    reward += term.weight * amount;
  }
  return reward;
}

Rewards::Measure Rewards::measure(const RewardTerm& term, Inputs& inputs) const {
  const std::span<const double> values = inputs.values[0];
  const std::span<const double> target = term.target_of ? inputs.target : term.target;
  double sum = 0, magnitudes = 0, squares = 0;
  for (std::size_t i = 0; i < values.size(); ++i) {
    double x = values[i];
    if (term.rate) x = (x - std::exchange(inputs.memory[i], x)) / seconds_;
    if (!target.empty()) x -= target[target.size() == 1 ? 0 : i];
    sum += x;
    magnitudes += std::abs(x);
    squares += x * x;
  }
  using enum RewardTerm::Norm;
  return {term.norm == none      ? sum
          : term.norm == l1      ? magnitudes
          : term.norm == l2      ? std::sqrt(squares)
          : term.norm == squared ? squares
                                 : std::exp(-squares / term.sigma.value()),
          squares};
}

double Rewards::landings(const RewardTerm& term, Inputs& inputs) const {
  const double target = term.target.empty() ? 0 : term.target[0];
  double sum = 0;
  auto flight = inputs.memory.begin();
  for (const std::span<double> contacts : inputs.values) {
    for (const double contact : contacts) {
      if (contact > 0 && *flight > 0) sum += *flight - target;
      *flight = contact > 0 ? 0 : *flight + seconds_;
      ++flight;
    }
  }
  return sum;
}

void Rewards::save(std::string& state) const {
  for (const Inputs& inputs : inputs_) pack_all(state, std::span(inputs.memory));
  pack_all(state, std::span(episode_.totals));
  pack_all(state, std::span(episode_.errors));
}

void Rewards::load(std::string_view& state) {
  for (Inputs& inputs : inputs_) unpack_all(state, std::span(inputs.memory));
  unpack_all(state, std::span(episode_.totals));
  unpack_all(state, std::span(episode_.errors));
}

}  // namespace rltrain
