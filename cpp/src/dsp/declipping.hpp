#pragma once

#include <cstdint>
#include <vector>

namespace mbica::detail {

struct Peak {
  std::int64_t sample;
  float excess;  // what clipping took from it
};

// Estimates the clipped peaks in [start, end) of a signal that is stuck at `low` or `high` there.
// Clipping is not linear, so no filter can undo it, and its distortion would blur the estimate.
std::vector<Peak> find_lost_peaks(const float* signal, std::int64_t samples, std::int64_t start,
                                  std::int64_t end, float low, float high, int sample_rate);

}  // namespace mbica::detail
