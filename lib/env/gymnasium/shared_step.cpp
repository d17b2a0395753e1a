#include "env/gymnasium/shared_step.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>

#include "base/error.hpp"

namespace rltrain {
namespace {

void require_at_most(DoneType highest, DoneType done) {
  if (done > highest) throw Failure("its Python process wrote something that is no result");
}

}  // namespace

template <class Place>
void SharedStep::for_each_array(const Sizes& sizes, Place place) {
  place("active", active_, 1);
  place("is_over", is_over_, 1);
  place("has_turn", has_turn_, 1);
  place("actions", actions_, sizes.actions);
  place("constants", constants, sizes.constants);
  place("metrics", metrics, sizes.metrics);
  place("successes", successes, 1);
  place("rewards", rewards_, 1);
  place("dones", dones_, 1);
  place("observations", observations, sizes.observations);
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
  if (::ftruncate(descriptor, static_cast<off_t>(bytes)) == 0 &&
      ::fcntl(descriptor, F_ADD_SEALS, F_SEAL_SHRINK) == 0)
    memory = ::mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
  if (memory == MAP_FAILED)
    throw Failure(std::string("cannot share memory with Python: ") + std::strerror(errno));
  memory_ = {static_cast<char*>(memory), bytes};

  for_each_array(sizes, [&]<class T>(const char* name, MatrixView<T>& array, std::size_t) {
    array.data = reinterpret_cast<T*>(memory_.data() + arrays.at(name).items()[0].integer());
  });
  layout_ = Value::table({{"bytes", bytes}, {"rows", sizes.rows}, {"arrays", arrays}});
}

SharedStep::~SharedStep() { ::munmap(memory_.data(), memory_.size()); }

void SharedStep::write_actions(const BatchStep& step, Range envs) const {
  std::ranges::copy(envs.of(step.active), active_.data);
  std::ranges::copy(step.actions.slice(envs.offset, envs.size).flat(), actions_.data);
}

void SharedStep::read_results(const BatchStep& step, Range envs, DoneType highest) const {
  for (std::size_t own = 0; own < envs.size; ++own) {
    const std::size_t env_index = envs.offset + own;
    if (step.active[env_index] == 0) continue;
    const DoneType done = step.dones[env_index] = dones_.data[own];
    require_at_most(highest, done);
    step.rewards[env_index] = done == DoneType::reset ? 0 : rewards_.data[own];
    copy_row(observations.row(own), step.observations.row(env_index).data());
    if (done == DoneType::none) continue;
    copy_row((done == DoneType::reset ? observations : final_observations_).row(own),
             step.final_observations.row(env_index).data());
  }
}

void SharedStep::write_actions(const Turn& turn, Range envs) const {
  std::ranges::copy(envs.of(turn.active), active_.data);
  std::ranges::copy(turn.actions.slice(turn.seats(envs.offset).offset, actions_.rows).flat(),
                    actions_.data);
}

void SharedStep::read_results(const Turn& turn, Range envs) const {
  for (std::size_t own = 0; own < envs.size; ++own) {
    const std::size_t env_index = envs.offset + own;
    if (turn.active[env_index] == 0) continue;
    turn.is_over[env_index] = is_over_.data[own];
    for (std::size_t agent = 0; agent < turn.agent_count; ++agent) {
      const std::size_t from = turn.seats(own).offset + agent,
                        to = turn.seats(env_index).offset + agent;
      turn.dones[to] = dones_.data[from];
      if (turn.dones[to] != DoneType::abandoned)
        require_at_most(DoneType::truncated, turn.dones[to]);
      turn.rewards[to] = rewards_.data[from];
      if (turn.dones[to] == DoneType::truncated)
        copy_row(final_observations_.row(from), turn.final_observations.row(to).data());
    }
    read_next_turn(turn, env_index, own);
  }
}

void SharedStep::read_next_turn(const Turn& turn, std::size_t env_index, std::size_t own) const {
  for (std::size_t agent = 0; agent < turn.agent_count; ++agent) {
    const std::size_t from = turn.seats(own).offset + agent,
                      to = turn.seats(env_index).offset + agent;
    turn.has_turn[to] = has_turn_.data[from];
    if (turn.has_turn[to] != 0) copy_row(observations.row(from), turn.observations.row(to).data());
  }
}

}  // namespace rltrain
