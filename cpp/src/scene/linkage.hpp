#pragma once

#include <Eigen/Core>
#include <vector>

namespace mbica::detail {

enum class Linkage {
  kAverage,  // two groups are as far apart as their members are
  kWard,     // and farther if both are heavy, which keeps the groups even
};

// Joins the two nearest groups, while there are more than `most`, or while there are more than
// `least` and two lie within `reach`. Returns each item's group, numbered in order of first item.
std::vector<int> link(Eigen::ArrayXXf distances, Eigen::ArrayXf weights, Linkage linkage, int least,
                      int most, float reach);

inline std::vector<int> link_into(int groups, Eigen::ArrayXXf distances, Eigen::ArrayXf weights,
                                  Linkage linkage) {
  return link(std::move(distances), std::move(weights), linkage, groups, groups, 0);
}

}  // namespace mbica::detail
