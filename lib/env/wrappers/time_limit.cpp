#include <algorithm>

#include "base/bytes.hpp"
#include "env/wrappers/wrappers.hpp"

namespace rltrain {
namespace {

class TimeLimit final : public Wrapper {
 public:
  TimeLimit(std::unique_ptr<Environment> inner, std::size_t num_envs, std::size_t steps,
            bool is_part_of_task)
      : Wrapper(std::move(inner)),
        limit_(steps),
        is_part_of_task_(is_part_of_task),
        counters_(num_envs),
        has_truncated_(num_envs) {}

  void reset(std::size_t env_index, Seed seed, const BatchStep& step) override {
    Wrapper::reset(env_index, seed, step);
    counters_[env_index] = {0, Random(seed / "time limit")};
  }

  void step(const BatchStep& step) override {
    Wrapper::step(step);
    for (std::size_t env_index = 0; env_index < counters_.size(); ++env_index) {
      if (step.active[env_index] == 0) continue;
      Counter& counter = counters_[env_index];
      has_truncated_[env_index] = !step.is_over(env_index) && ++counter.elapsed == limit_;
      if (has_truncated_[env_index]) {
        Wrapper::truncate(env_index, step);
        step.endings[env_index] = 1;
        Wrapper::reset(env_index, Seed(counter.seeds.bits()), step);
      }
      if (step.is_over(env_index)) counter.elapsed = 0;
    }
  }

  bool was_cut_short(std::size_t env_index) const override {
    return !is_part_of_task_ && has_truncated_[env_index];
  }

  std::string save(std::size_t env_index) const override {
    std::string state;
    pack(state, counters_[env_index]);
    return state + Wrapper::save(env_index);
  }

  void load(std::size_t env_index, std::string_view state) override {
    counters_[env_index] = unpack<Counter>(state);
    Wrapper::load(env_index, state);
  }

 private:
  struct Counter {
    std::uint64_t elapsed = 0;
    Random seeds;  // Seeds the episode after each truncation.
  };

  std::size_t limit_;
  bool is_part_of_task_;
  std::vector<Counter> counters_;
  std::vector<bool> has_truncated_;  // In the latest step.
};

}  // namespace

std::unique_ptr<Environment> limit_time(std::unique_ptr<Environment> inner, std::size_t num_envs,
                                        std::size_t steps, bool is_part_of_task) {
  return std::make_unique<TimeLimit>(std::move(inner), num_envs, steps, is_part_of_task);
}

}  // namespace rltrain
