#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

namespace mbica::detail {

// A stretch in which sound comes from one place alone.
struct Solo {
  int place;
  std::int64_t start, end;  // samples
};

// What is known of a conversation before it is separated. Without places, nothing is.
struct Guide {
  int places = 0;
  std::vector<Solo> solos;   // in order of time
  std::vector<int> talkers;  // for each place; one who changes seats has several
};

// Of a guide that has places.
inline int count_talkers(const Guide& guide) {
  return *std::max_element(guide.talkers.begin(), guide.talkers.end()) + 1;
}

}  // namespace mbica::detail
