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

}  // namespace mbica::detail
