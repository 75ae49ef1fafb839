#include "methods/dither.hpp"

#include "base/assignment.hpp"
#include "base/draws.hpp"

namespace mbica::detail {

void dither_silent_channels(BandedFrames& frames) {
  constexpr float kGatedShare = 1e-4f;  // of the noisiest channel's floor
  constexpr int kLookedAt = 4;          // bands, from an eighth of the spectrum on
  const int channels = frames.channels(), count = frames.frames(), quiet = ceil_div(count, 10),
            first = frames.bands() / 8;
  Eigen::ArrayXf floors(channels), powers(count);
  std::vector<std::vector<int>> quietest(channels, count_up(count));
  for (int m = 0; m < channels; ++m) {
    powers.setZero();
    for (int band = first; band < std::min(first + kLookedAt, frames.bands()); ++band) {
      for (int t = 0; t < count; ++t) powers[t] += frames.power(band, t, m).sum();
    }
    std::partial_sort(
        quietest[m].begin(), quietest[m].begin() + quiet, quietest[m].end(),
        [&](int a, int b) { return std::pair(powers[a], a) < std::pair(powers[b], b); });
    floors[m] = powers[quietest[m][quiet - 1]];
  }
  const auto silent = (floors < kGatedShare * floors.maxCoeff()).eval();
  if (!silent.any()) return;

  int model;
  silent.select(floors.maxCoeff() * 2, floors).minCoeff(&model);
  // Each point takes its numbers from a random place in one short table.
  constexpr int kPlaces = 4096;
  Draws draws;
  Eigen::ArrayXf table(kPlaces + kLanes);
  for (float& value : table) value = draws.next() - 0.5f;
  for (int band = 0; band < frames.bands(); ++band) {
    LaneArray amplitudes = LaneArray::Zero();
    for (int i = 0; i < quiet; ++i) amplitudes += frames.power(band, quietest[model][i], model);
    // Two draws have a power of a sixth, and a quarter of that floor is enough.
    amplitudes = (1.5f / quiet * amplitudes).sqrt();
    for (int i = 0; i < 2 * channels * count; ++i) {
      if (silent[i / 2 % channels])
        array_of(frames.at(band, 0)[i]) +=
            amplitudes * table.segment<kLanes>(static_cast<int>(draws.next() * kPlaces));
    }
  }
}

}  // namespace mbica::detail
