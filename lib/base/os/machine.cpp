#include "base/os/machine.hpp"

#include <sched.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <fstream>
#include <limits>
#include <vector>

#include "base/text/strings.hpp"

namespace rltrain {
namespace {

constexpr double unlimited = std::numeric_limits<double>::infinity();

/// This process's control groups for `controller` and all their ancestors, in v1 and v2.
std::vector<Path> control_groups(const std::string& controller) {
  std::vector<Path> directories;
  std::ifstream memberships("/proc/self/cgroup");
  for (std::string line; std::getline(memberships, line);) {
    const Names fields = split(line, ':');  // number:controllers:path
    if (fields.size() < 3) continue;
    if (!fields[1].empty() && !find_name(split(fields[1], ','), controller)) continue;
    Path directory = Path("/sys/fs/cgroup") / fields[1];
    directories.push_back(directory);
    for (const Path& part : Path(fields[2]).relative_path())
      directories.push_back(directory /= part);
  }
  return directories;
}

/// The positive number at `position` in a file. Anything else, such as "max", is no limit.
double read_limit(const Path& path, int position = 0) {
  std::ifstream file(path);
  double limit = 0;
  for (int i = 0; i <= position; ++i) file >> limit;
  return file && limit > 0 ? limit : unlimited;
}

}  // namespace

std::size_t usable_cores() {
  cpu_set_t allowed;
  double cores = ::sched_getaffinity(0, sizeof allowed, &allowed) == 0
                     ? CPU_COUNT(&allowed)
                     : static_cast<double>(::sysconf(_SC_NPROCESSORS_ONLN));
  const auto limit_to = [&](double quota, double period) {
    if (quota != unlimited && period != unlimited)
      cores = std::min(cores, std::ceil(quota / period));
  };
  for (const Path& group : control_groups("cpu")) {
    limit_to(read_limit(group / "cpu.max"), read_limit(group / "cpu.max", 1));
    limit_to(read_limit(group / "cpu.cfs_quota_us"), read_limit(group / "cpu.cfs_period_us"));
  }
  return static_cast<std::size_t>(std::max(cores, 1.0));
}

double usable_memory_bytes() {
  double bytes =
      static_cast<double>(::sysconf(_SC_PHYS_PAGES)) * static_cast<double>(::sysconf(_SC_PAGESIZE));
  for (const Path& group : control_groups("memory")) {
    bytes = std::min(
        {bytes, read_limit(group / "memory.max"), read_limit(group / "memory.limit_in_bytes")});
  }
  rlimit address_space{};
  if (::getrlimit(RLIMIT_AS, &address_space) == 0) {
    bytes = std::min(bytes, static_cast<double>(address_space.rlim_cur));
  }
  return bytes;
}

std::string cpu_name() {
  std::ifstream info("/proc/cpuinfo");
  for (std::string line; std::getline(info, line);) {
    if (line.starts_with("model name")) return std::string(trim(line.substr(line.find(':') + 1)));
  }
  return "unknown";
}

}  // namespace rltrain
