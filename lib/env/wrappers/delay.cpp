#include "env/wrappers/delay.hpp"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <thread>

namespace rltrain {
namespace {

class Delayed final : public Wrapper {
 public:
  Delayed(std::unique_ptr<Environment> inner, std::size_t num_envs, double seconds, double tail)
      : Wrapper(std::move(inner)), seconds_(seconds), tail_(tail), delays_(num_envs) {}

  void reset(std::size_t env_index, Seed seed, const BatchStep& step) override {
    Wrapper::reset(env_index, seed, step);
    delays_[env_index].random = Random(seed / "delay");
    draw(delays_[env_index]);
  }

  void step(const BatchStep& step) override {
    Wrapper::step(step);
    double seconds = 0;
    for (std::size_t env_index = 0; env_index < delays_.size(); ++env_index) {
      if (step.active[env_index] == 0) continue;
      seconds += delays_[env_index].seconds;
      if (step.is_over(env_index)) draw(delays_[env_index]);
    }
    // A sleep overruns by a fixed 50 µs or more, which would blur the ratios between short ones.
    owed_ += std::chrono::duration<double>(seconds);
    const auto start = std::chrono::steady_clock::now();
    std::this_thread::sleep_for(owed_);
    owed_ =
        std::max<Seconds>(owed_ - (std::chrono::steady_clock::now() - start), -Seconds(seconds));
  }

 private:
  using Seconds = std::chrono::duration<double>;

  struct EpisodeDelay {
    Random random;
    double seconds = 0;
  };

  /// Log-normal, with mean `seconds_`.
  void draw(EpisodeDelay& delay) const {
    delay.seconds = seconds_ * std::exp(tail_ * delay.random.normal() - tail_ * tail_ / 2);
  }

  double seconds_;
  double tail_;
  std::vector<EpisodeDelay> delays_;
  Seconds owed_{0};
};

}  // namespace

void DelayOptions::declare(Fields& fields) {
  fields.add("seconds", seconds, "Sleep this long in each training step").at_least(0).at_most(1e4);
  fields.add("slow_workers", slow_workers,
             "Workers, counted from 0 over all ranks, that sleep longer");
  fields.add("slow_factor", slow_factor, "How many times as long the slow workers sleep")
      .at_least(1)
      .at_most(1e9);
  fields
      .add("tail", tail,
           "Each episode's sleeps are scaled by a log-normal factor with mean 1 and this sigma")
      .at_least(0)
      .at_most(5);
}

std::unique_ptr<Environment> add_delay(std::unique_ptr<Environment> inner,
                                       const DelayOptions& options, std::size_t num_envs,
                                       std::size_t worker) {
  if (options.seconds == 0) return inner;
  const bool is_slow = std::ranges::count(options.slow_workers, worker) > 0;
  const double seconds = std::min(options.seconds * (is_slow ? options.slow_factor : 1), 1e5);
  return std::make_unique<Delayed>(std::move(inner), num_envs, seconds, options.tail);
}

}  // namespace rltrain
