#include "scene/linkage.hpp"

#include <algorithm>

#include "base/assignment.hpp"

namespace mbica::detail {

// By the update of Lance and Williams.
std::vector<int> link(Eigen::ArrayXXf distances, Eigen::ArrayXf weights, Linkage linkage, int least,
                      int most, float reach) {
  constexpr float kNever = 1e20f;
  const int count = static_cast<int>(weights.size());
  if (linkage == Linkage::kWard) {
    for (int i = 0; i < count; ++i)
      distances.col(i) *= weights * weights[i] / (weights + weights[i]);
  }
  distances.matrix().diagonal().setConstant(kNever);
  std::vector<int> groups = count_up(count);
  for (int left = count; left > std::max(1, least); --left) {
    int a, b;
    distances.colwise().minCoeff().minCoeff(&a);
    const float nearest = distances.col(a).minCoeff(&b);
    if (left <= most && nearest > reach) break;
    if (b < a) std::swap(a, b);
    const Eigen::ArrayXf others = weights * (linkage == Linkage::kWard);
    distances.col(a) = ((weights[a] + others) * distances.col(a) +
                        (weights[b] + others) * distances.col(b) - others * nearest) /
                       (weights[a] + weights[b] + others);
    distances(a, a) = kNever;
    distances.row(a) = distances.col(a).transpose().eval();
    distances.col(b).setConstant(kNever);
    distances.row(b).setConstant(kNever);
    weights[a] += weights[b];
    std::replace(groups.begin(), groups.end(), b, a);
  }
  for (int i = 0, next = 0; i < count; ++i) groups[i] = groups[i] == i ? next++ : groups[groups[i]];
  return groups;
}

}  // namespace mbica::detail
