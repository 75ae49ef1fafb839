#include "methods/dither.hpp"

#include "base/assignment.hpp"
#include "base/draws.hpp"

namespace mbica::detail {

void dither_silent_channels(ObservedFrames& frames, int slots) {
  constexpr float kSilentShare = 1e-4f;  // of the noisiest channel's floor
  constexpr int kLookedAt = 64;          // bins, from an eighth of the band on
  const int channels = frames.first(slots).channels, bins = frames.first(slots).bins,
            quiet = ceil_div(slots, 10);
  const auto spectrum = [&](int slot, int m) {
    return Eigen::ArrayXcf::Map(frames[slot][m], bins);
  };
  Eigen::ArrayXf floors(channels), powers(slots);
  std::vector<std::vector<int>> quietest(channels, count_up(slots));
  for (int m = 0; m < channels; ++m) {
    for (int t = 0; t < slots; ++t)
      powers[t] = spectrum(t, m).segment(bins / 8, std::min(kLookedAt, bins / 2)).abs2().sum();
    std::partial_sort(
        quietest[m].begin(), quietest[m].begin() + quiet, quietest[m].end(),
        [&](int a, int b) { return std::pair(powers[a], a) < std::pair(powers[b], b); });
    floors[m] = powers[quietest[m][quiet - 1]];
  }
  const auto silent = (floors < kSilentShare * floors.maxCoeff()).eval();
  if (!silent.any()) return;

  int model;
  silent.select(floors.maxCoeff() * 2, floors).minCoeff(&model);
  Eigen::ArrayXf amplitudes = Eigen::ArrayXf::Zero(bins);
  for (int i = 0; i < quiet; ++i) amplitudes += spectrum(quietest[model][i], model).abs2() / quiet;
  // The draws below have a power of a sixth, and a quarter of that floor is enough.
  amplitudes = (1.5f * amplitudes).sqrt();
  Draws draws;
  for (int m = 0; m < channels; ++m) {
    for (int i = 0; silent[m] && i < slots * bins; ++i)
      frames[i / bins][m][i % bins] +=
          amplitudes[i % bins] * std::complex{draws.next() - 0.5f, draws.next() - 0.5f};
  }
}

}  // namespace mbica::detail
