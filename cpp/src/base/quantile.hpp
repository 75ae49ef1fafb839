#pragma once

#include <algorithm>
#include <vector>

namespace mbica::detail {

// The value that this share of them, under 1, lies below. There must be some.
inline float quantile(std::vector<float> values, double share) {
  const auto nth = values.begin() + static_cast<std::ptrdiff_t>(share * values.size());
  std::nth_element(values.begin(), nth, values.end());
  return *nth;
}

// Of (value, weight) pairs. There must be some.
inline float weighted_median(std::vector<std::pair<float, float>> pairs) {
  std::sort(pairs.begin(), pairs.end());
  double left = 0;
  for (const auto& [value, weight] : pairs) left += weight / 2;
  return std::find_if(pairs.begin(), pairs.end() - 1,
                      [&](const auto& pair) { return (left -= pair.second) < 0; })
      ->first;
}

}  // namespace mbica::detail
