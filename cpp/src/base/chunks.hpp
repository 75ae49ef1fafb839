#pragma once

#include <cstdint>

#include "base/workers.hpp"

namespace mbica::detail {

// Loops over samples go by chunks, which stay in cache and are the same for any thread count.
constexpr std::int64_t kChunkSamples = 1 << 14;

struct Chunk {
  int index;
  std::int64_t start;
  int samples;
};

inline int count_chunks(std::int64_t samples) {
  return static_cast<int>(ceil_div(samples, kChunkSamples));
}

template <class Body>
void for_chunks(std::int64_t samples, Workers& workers, Body body) {
  workers.run(
      {count_chunks(samples), [&](int index, int) {
         const std::int64_t start = index * kChunkSamples;
         body(Chunk{index, start, static_cast<int>(std::min(kChunkSamples, samples - start))});
       }});
}

}  // namespace mbica::detail
