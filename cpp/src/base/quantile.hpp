#pragma once

#include <algorithm>
#include <vector>

namespace mbica::detail {

// The value that this share of them, under 1, lies below. There must be some.
template <class Value = float>
Value quantile(std::vector<Value> values, double share) {
  const auto nth = values.begin() + static_cast<std::ptrdiff_t>(share * values.size());
  std::nth_element(values.begin(), nth, values.end());
  return *nth;
}

// Of (value, weight) pairs, which it sorts. There must be some.
template <class Iterator>
auto weighted_median(Iterator first, Iterator end) {
  std::sort(first, end);
  double left = 0;
  std::for_each(first, end, [&](const auto& pair) { left += pair.second / 2; });
  return std::find_if(first, end - 1, [&](const auto& pair) { return (left -= pair.second) < 0; })
      ->first;
}

}  // namespace mbica::detail
