#include "input/recording.hpp"

namespace mbica::detail {

// A channel is clipped if it stays at its highest or lowest value for two samples in a row.
void mend_clipping(Recording& recording, int sample_rate, Workers& workers) {
  const std::int64_t samples = recording.samples();
  for (const int c : recording.usable()) {
    float* row = recording.rows[c];
    const float low = recording.lows.col(c).minCoeff(), high = recording.highs.col(c).maxCoeff();
    const auto reaches_limit = [&](Chunk chunk) {
      return recording.lows(chunk.index, c) == low || recording.highs(chunk.index, c) == high;
    };
    const auto is_stuck = [&](float a, float b) { return a == b && (a == low || a == high); };
    const auto peaks_of = [&](int chunk) -> auto& {
      return recording.added_peaks[chunk * recording.channels() + c];
    };
    std::atomic<bool> clipped{false};
    for_chunks(samples, workers, [&](Chunk chunk) {
      const float *first = row + chunk.start, *last = first + chunk.samples;
      if (reaches_limit(chunk) && std::adjacent_find(first, last, is_stuck) != last) clipped = true;
    });
    if (!clipped) continue;
    for_chunks(samples, workers, [&](Chunk chunk) {
      if (!reaches_limit(chunk)) return;
      peaks_of(chunk.index) = find_lost_peaks(row, samples, chunk.start,
                                              chunk.start + chunk.samples, low, high, sample_rate);
    });
    for (int chunk = 0; chunk < count_chunks(samples); ++chunk) {
      for (const Peak& peak : peaks_of(chunk)) row[peak.sample] += peak.excess;
    }
  }
}

}  // namespace mbica::detail
