#include "sync/communicator.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstdlib>

#include "base/error.hpp"
#include "base/os/module.hpp"

namespace rltrain {
namespace {

class SoloCommunicator final : public Communicator {
 public:
  std::size_t rank() const override { return 0; }
  std::size_t size() const override { return 1; }
  void sum(std::span<float>, Heartbeat&) override {}
  void sum(std::span<double>, Heartbeat&) override {}
  void broadcast(std::string&, Heartbeat&) override {}
  std::vector<std::string> gather(const std::string& bytes, Heartbeat&) override { return {bytes}; }
  void finish(Heartbeat&) override {}
  void send(std::size_t, std::string_view, Heartbeat&) override { check(false, "another rank"); }
  std::string receive(std::size_t, Heartbeat&) override {
    fail_check("another rank", std::source_location::current());
  }
  void announce_rollout() override {}
  std::int64_t rollouts_elsewhere() override { return 0; }
  void send_note(std::size_t, const std::string&) override {}
  std::optional<Note> receive_note() override { return std::nullopt; }
  [[noreturn]] void abort(int status) override { std::_Exit(status); }
};

}  // namespace

std::unique_ptr<Communicator> make_solo_communicator() {
  return std::make_unique<SoloCommunicator>();
}

std::size_t launched_ranks() {
  // Not SLURM_NTASKS, which a batch script also has when it starts a single process.
  for (const char* name : {"PMI_SIZE", "OMPI_COMM_WORLD_SIZE", "SLURM_STEP_NUM_TASKS"}) {
    if (const char* count = std::getenv(name))
      return static_cast<std::size_t>(std::max(std::atoi(count), 1));
  }
  return 1;
}

void disregard_slurm_unless(const std::function<bool()>& asks_for_ranks) {
  if (std::getenv("PMI_SIZE") != nullptr || std::getenv("OMPI_COMM_WORLD_SIZE") != nullptr ||
      launched_ranks() == 1)
    return;
  try {
    if (asks_for_ranks()) return;
  } catch (const std::runtime_error&) {
    // Only the root has to be able to read the run's directory.
    if (const char* task = std::getenv("SLURM_PROCID"); task != nullptr && std::atoi(task) > 0)
      return;
  }
  ::unsetenv("SLURM_STEP_NUM_TASKS");
}

bool is_launcher_variable(std::string_view name) {
  static constexpr std::array prefixes{"PMI_",      "PMIX_",      "OMPI_COMM_",   "HYDRA_",
                                       "MPI_LOCAL", "SLURM_STEP", "SLURM_PROCID", "SLURM_LOCALID"};
  return std::ranges::any_of(prefixes,
                             [&](const char* prefix) { return name.starts_with(prefix); });
}

std::unique_ptr<Communicator> join_ranks() {
  const std::size_t launched = launched_ranks();
  if (launched == 1) return make_solo_communicator();
  std::unique_ptr<Communicator> communicator(reinterpret_cast<MakeMpiCommunicator*>(
      module_symbol("mpi", "rltrain_make_mpi_communicator"))());
  if (communicator->size() != launched) {
    throw UsageError(
        fmt::format("the launcher started {} ranks, but MPI sees {}: use the mpiexec of the MPI "
                    "that rltrain was built with, or "
                    "srun --mpi=pmi2",
                    launched, communicator->size()));
  }
  return communicator;
}

}  // namespace rltrain
