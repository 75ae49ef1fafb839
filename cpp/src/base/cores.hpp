#pragma once

#include <istream>
#include <optional>
#include <string>

namespace mbica::detail {

// The cores that this process may use: those that it may run on, within its container's quota.
int available_threads();

// The tightest CPU quota over a process's control groups and their parents, in whole cores.
// `memberships` reads like /proc/self/cgroup, and `root` is where the groups are mounted.
std::optional<int> quota_cores(std::istream& memberships, const std::string& root);

}  // namespace mbica::detail
