// The Wiener stage's loops. Lanes run along adjacent bins, and a band is one Lanes of them.
#pragma once

#include "spectra.hpp"

namespace mbica::detail {
namespace {

void spectrum_powers(SpectrumRows<const float> frame, int channels, int bins, float* powers) {
  for_bin_groups(bins, [&](auto group) {
    Vec power{};
    for (int m = 0; m < channels; ++m) power += norm(group.get(frame, m));
    write(powers + group.first, power);
  });
}

void band_levels(const Lanes* powers, int frames, float* levels) {
  constexpr float kMostLevel = 30;  // one loud bin must not speak for its band
  for (int t = 0; t < frames; ++t) levels[t] = 0;
  for_strips([&](auto strip) {
    const ConstStrip own = strip(powers);
    const Vec scale = 1.0f / quantile(frames, 0.25f, [&](int t) { return own[t]; });
    for (int t = 0; t < frames; ++t) levels[t] += sum_lanes(min(own[t] * scale, splat(kMostLevel)));
  });
}

// What the model expects of each source in one part, and the reciprocal of all that it expects.
template <class Size>
struct Shares {
  Vec heard[Size::kCapacity], precision;

  Shares(Size n, StripPicker strip, const WienerBand& band, int part, std::ptrdiff_t frame) {
    Vec total = strip(band.noise)[part] * band.swells[frame];
    for (int i = 0; i < n; ++i) {
      const Vec variance = strip(i == part ? band.variances : band.spills)[i * band.frames + frame];
      total += heard[i] = strip(band.leakage)[part * n + i] * variance;
    }
    precision = 1.0f / total;
  }
};

void fit_leakage(const WienerBand& band, const Lanes* powers, const int* frames, int count) {
  for_strips(band.sources, [&](auto n, auto strip) {
    for (int part = 0; part < band.parts; ++part) {
      Vec above[n.kCapacity], below[n.kCapacity];
      for (int i = 0; i < n; ++i) above[i] = below[i] = splat(kRounding);
      for (int j = 0; j < count; ++j) {
        const Shares shares(n, strip, band, part, frames[j]);
        const Vec misfit = strip(powers)[part * band.frames + frames[j]] * shares.precision;
        for (int i = 0; i < n; ++i) {
          const Vec share = shares.heard[i] * shares.precision;
          above[i] += share * misfit;
          below[i] += share;
        }
      }
      for (int i = 0; i < n; ++i) {
        Vec& leakage = strip(band.leakage)[part * n + i];
        leakage = min(max(leakage * above[i] / below[i], kRounding), splat(1 / kRounding));
      }
    }
  });
}

void share_out(const WienerBand* bands, int index, SpectrumRows<const float> frame, int channels,
               int bins, SpectrumRows<float> images) {
  with_size(bands->sources, [&](auto n) {
    for_bin_groups(bins, [&](auto group) {
      const WienerBand& band = bands[group.first / kLanes];
      Vec gains[n.kCapacity + 1][n.kCapacity];
      for (int part = 0; part < band.parts; ++part) {
        const Shares shares(n, StripPicker{group.first % kLanes}, band, part, index);
        for (int i = 0; i < n; ++i) gains[part][i] = shares.heard[i] * shares.precision;
      }
      for (int m = 0; m < channels; ++m) {
        Complex sums[n.kCapacity] = {};
        for (int part = 0; part < band.parts; ++part) {
          const Complex value = group.get(frame, part * channels + m);
          for (int i = 0; i < n; ++i) sums[i] += value * gains[part][i];
        }
        for (int i = 0; i < n; ++i) group.put(images, i * channels + m, sums[i]);
      }
    });
  });
}

}  // namespace
}  // namespace mbica::detail
