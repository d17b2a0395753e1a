#include "env/gymnasium/shared_step.hpp"

#include <fcntl.h>
#include <sched.h>
#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cmath>
#include <cstring>

#include "base/clock.hpp"
#include "base/error.hpp"

namespace rltrain {

template <class Place>
void SharedStep::for_each_array(const Sizes& sizes, Place place) {
  place("bell", bell_, 3);
  place("active", active_, 1);
  place("endings", endings_, 1);
  place("has_turn", has_turn_, 1);
  place("actions", actions_, sizes.actions);
  place("constants", constants, sizes.constants);
  place("metrics", metrics, sizes.metrics);
  place("successes", successes, 1);
  place("rewards", rewards_, 1);
  place("dones", dones_, 1);
  place("observations", observations_, sizes.observations);
  place("final_observations", final_observations_, sizes.observations);
}

SharedStep::SharedStep(int descriptor, Sizes sizes) {
  Value arrays = Value::table();
  std::size_t bytes = 0;
  for_each_array(sizes, [&]<class T>(const char* name, MatrixView<T>& array, std::size_t width) {
    arrays.set(name, Value::Array{bytes, width});
    array = {nullptr, sizes.rows, width};
    bytes += (array.size() * sizeof(T) + cache_line - 1) / cache_line * cache_line;
  });

  // The seal keeps the other process from shrinking the file under this mapping.
  void* memory = MAP_FAILED;
  const off_t page = ::sysconf(_SC_PAGESIZE);
  const off_t offset = (::lseek(descriptor, 0, SEEK_END) + page - 1) / page * page;
  if (::ftruncate(descriptor, offset + static_cast<off_t>(bytes)) == 0 &&
      ::fcntl(descriptor, F_ADD_SEALS, F_SEAL_SHRINK) == 0)
    memory = ::mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, offset);
  if (memory == MAP_FAILED)
    throw Failure(std::string("cannot share memory with Python: ") + std::strerror(errno));
  memory_ = {static_cast<char*>(memory), bytes};

  for_each_array(sizes, [&]<class T>(const char* name, MatrixView<T>& array, std::size_t) {
    array.data = reinterpret_cast<T*>(memory_.data() + arrays.at(name).items()[0].integer());
  });
  std::ranges::fill(has_turn_.flat(), 1);
  std::ranges::fill(successes.flat(), NAN);
  layout_ = Value::table(
      {{"offset", offset}, {"bytes", bytes}, {"rows", sizes.rows}, {"arrays", arrays}});
}

SharedStep::~SharedStep() { ::munmap(memory_.data(), memory_.size()); }

void SharedStep::ring() const { ++std::atomic_ref(bell_.data[0]); }

// Python has no memory barriers, so this relies on x86's ordering of stores.
bool SharedStep::is_answered_soon() const {
#if defined(__x86_64__)
  constexpr double moment = 50e-6;
  const std::atomic_ref taken(bell_.data[1]), is_watching(bell_.data[2]);
  const Clock::time_point start = Clock::now();
  while (is_watching != 0 && seconds_between(start, Clock::now()) < moment) {
    if (taken == bell_.data[0]) return true;
    ::sched_yield();
  }
#endif
  return false;
}

void SharedStep::write_actions(const BatchStep& step) const {
  std::ranges::fill(dones_.flat(), DoneType::none);
  std::ranges::copy(step.active, active_.data);
  std::ranges::copy(step.actions.flat(), actions_.data);
}

void SharedStep::read_results(const BatchStep& step, DoneType highest) const {
  for (std::size_t env_index = 0; env_index < step.active.size(); ++env_index) {
    if (step.active[env_index] == 0) continue;
    step.endings[env_index] = endings_.data[env_index];
    step.for_each_seat(env_index, [&](std::size_t seat, std::size_t) {
      const DoneType done = step.dones[seat] = dones_.data[seat];
      step.rewards[seat] = done == DoneType::reset ? 0 : rewards_.data[seat];
      if (done == DoneType::none) return;
      if (done > highest && (done != DoneType::abandoned || step.agent_count == 1))
        throw Failure("its Python process wrote something that is no result");
      copy_row((is_void(done) ? observations_ : final_observations_).row(seat),
               step.final_observations.row(seat).data());
    });
    read_next_turn(env_index, step);
  }
}

void SharedStep::read_next_turn(std::size_t env_index, const BatchStep& step) const {
  step.for_each_seat(env_index, [&](std::size_t seat, std::size_t) {
    step.has_turn[seat] = has_turn_.data[seat] != 0 ? 1 : 0;
    if (step.has_turn[seat] != 0)
      copy_row(observations_.row(seat), step.observations.row(seat).data());
  });
}

void SharedStep::read_truncations(std::size_t env_index, const BatchStep& step) const {
  step.for_each_seat(env_index, [&](std::size_t seat, std::size_t) {
    const DoneType done = dones_.data[seat];
    step.rewards[seat] += rewards_.data[seat];
    if (done != DoneType::terminated && done != DoneType::truncated) return;
    step.dones[seat] = done;
    copy_row(final_observations_.row(seat), step.final_observations.row(seat).data());
  });
}

}  // namespace rltrain
