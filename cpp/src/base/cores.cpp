#include "base/cores.hpp"

#include <algorithm>
#include <climits>
#include <cmath>
#include <fstream>
#include <thread>

#if defined(__linux__)
#include <sched.h>
#endif

namespace mbica::detail {
namespace {

// Version 2 has "quota period" in one file, or "max period". Version 1 has two, and a quota of -1.
int quota_of(const std::string& folder, bool version_2) {
  double quota_us = 0, period_us = 0;
  if (version_2) {
    std::ifstream(folder + "/cpu.max") >> quota_us >> period_us;
  } else {
    std::ifstream(folder + "/cpu.cfs_quota_us") >> quota_us;
    std::ifstream(folder + "/cpu.cfs_period_us") >> period_us;
  }
  return quota_us > 0 && period_us > 0 ? static_cast<int>(std::ceil(quota_us / period_us))
                                       : INT_MAX;
}

}  // namespace

std::optional<int> quota_cores(std::istream& memberships, const std::string& root) {
  int cores = INT_MAX;
  std::string number, controllers, group;
  while (std::getline(memberships, number, ':') && std::getline(memberships, controllers, ':') &&
         std::getline(memberships, group)) {
    const bool version_2 = controllers.empty();
    if (!version_2 && ("," + controllers + ",").find(",cpu,") == std::string::npos) continue;
    for (group += '/'; group.find('/') != std::string::npos;) {
      group.erase(group.rfind('/'));
      cores = std::min(cores, quota_of(root + (version_2 ? "" : "/cpu") + group, version_2));
    }
  }
  return cores < INT_MAX ? std::optional(cores) : std::nullopt;
}

int available_threads() {
  int cores = std::max(1u, std::thread::hardware_concurrency());
#if defined(__linux__)
  if (cpu_set_t set; sched_getaffinity(0, sizeof set, &set) == 0) cores = CPU_COUNT(&set);
  std::ifstream memberships("/proc/self/cgroup");
  cores = std::min(cores, quota_cores(memberships, "/sys/fs/cgroup").value_or(cores));
#endif
  return cores;
}

}  // namespace mbica::detail
