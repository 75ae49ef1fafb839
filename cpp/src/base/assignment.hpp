#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <numeric>
#include <vector>

#include "mbica/options.hpp"

namespace mbica::detail {

// order[source] is the output of a bin that belongs to that source.
using Order = std::array<std::uint8_t, kMaxSources>;

constexpr Order kUnchanged{0, 1, 2, 3, 4, 5, 6, 7};
static_assert(kUnchanged.back() == kMaxSources - 1);

// The order that takes source n from the place where `first` puts source then[n].
inline Order compose(const Order& first, const Order& then) {
  Order order;
  for (int n = 0; n < kMaxSources; ++n) order[n] = first[then[n]];
  return order;
}

// 0, 1, 2 and so on.
inline std::vector<int> count_up(std::size_t count) {
  std::vector<int> numbers(count);
  std::iota(numbers.begin(), numbers.end(), 0);
  return numbers;
}

constexpr int kNobody = -1;

// Or kNobody.
inline int index_of(int value, const std::vector<int>& values) {
  const auto at = std::find(values.begin(), values.end(), value);
  return at == values.end() ? kNobody : static_cast<int>(at - values.begin());
}

// Room for scores[source * n + output].
using Scores = std::array<float, kMaxSources * kMaxSources>;

// The order with the highest total score, in O(n^3).
Order best_order(const float* scores, int n);

}  // namespace mbica::detail
