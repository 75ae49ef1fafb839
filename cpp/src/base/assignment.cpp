#include "base/assignment.hpp"

#include <limits>

namespace mbica::detail {

// The Hungarian method: sources join one at a time, each along the cheapest augmenting path.
Order best_order(const float* scores, int n) {
  Order order = kUnchanged;
  if (n == 2) {
    if (scores[1] + scores[2] > scores[0] + scores[3]) std::swap(order[0], order[1]);
    return order;
  }
  const int start = n;  // a spare output, from which each path sets out
  std::array<float, kMaxSources + 1> source_price{}, output_price{}, slack;
  std::array<int, kMaxSources + 1> owner, came_from;
  owner.fill(kNobody);
  for (int source = 0; source < n; ++source) {
    std::array<bool, kMaxSources + 1> visited{};
    slack.fill(std::numeric_limits<float>::infinity());
    came_from.fill(start);
    owner[start] = source;
    int at = start;
    while (owner[at] != kNobody) {
      visited[at] = true;
      int nearest = kNobody;
      for (int output = 0; output < n; ++output) {
        if (visited[output]) continue;
        const float cost =
            -scores[owner[at] * n + output] - source_price[owner[at]] - output_price[output];
        if (cost < slack[output]) slack[output] = cost, came_from[output] = at;
        if (nearest == kNobody || slack[output] < slack[nearest]) nearest = output;
      }
      const float step = slack[nearest];
      for (int output = 0; output <= n; ++output) {
        if (visited[output]) {
          source_price[owner[output]] += step;
          output_price[output] -= step;
        } else {
          slack[output] -= step;
        }
      }
      at = nearest;
    }
    for (; at != start; at = came_from[at]) owner[at] = owner[came_from[at]];
  }
  for (int output = 0; output < n; ++output) order[owner[output]] = output;
  return order;
}

}  // namespace mbica::detail
