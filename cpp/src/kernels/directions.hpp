// Where a moment's sound comes from, for telling talkers apart by their places.
#pragma once

#include "moments.hpp"
#include "spectra.hpp"

namespace mbica::detail {
namespace {

void split_bands(SpectrumRows<const float> frame, int channels, int bins, std::ptrdiff_t stride,
                 Lanes* samples) {
  for (int first = 0; first < bins; first += kLanes, samples += stride) {
    for_strips([&](auto strip) {
      const BinGroup group = group_at(first + strip.lane, bins);
      for (int m = 0; m < channels; ++m) store(strip(samples), m, group.get(frame, m));
    });
  }
}

void onset_directions(const Lanes* samples, int channels, int moments, int moment_frames,
                      Lanes* frame_powers, Lanes* noise_floor, Lanes* sums) {
  for_strips(channels, [&](auto n, auto strip) {
    const int frames = moments * moment_frames;
    const Strip powers = strip(frame_powers);
    for (int t = 0; t < frames; ++t) powers[t] = load_row(n, strip(samples), t).squared_norm();
    const Vec noise = strip(noise_floor)[0] =
        kFloorMargin * quantile(frames, kFloorShare, [&](int t) { return powers[t]; });
    for (int moment = 0; moment < moments; ++moment) {
      Vec sum[n.kCapacity * n.kCapacity] = {}, product[n.kCapacity * n.kCapacity];
      for (int t = moment * moment_frames; t < (moment + 1) * moment_frames; ++t) {
        // Onsets above the noise hold the least of everything else.
        const Vec inverse = 1.0f / (powers[t] + kTiny), before = powers[t > 0 ? t - 1 : 0];
        const Vec weight = max(1.0f - noise * inverse, 0.0f) * max(1.0f - before * inverse, 0.0f);
        pack_outer_product(load_row(n, strip(samples), t), product);
        for (int i = 0; i < n * n; ++i) sum[i] += weight * inverse * product[i];
      }
      for (int i = 0; i < n * n; ++i) strip(sums)[moment * n * n + i] = sum[i];
    }
  });
}

void direction_features(const Lanes* sums, int channels, const Lanes* whitener, float half_evidence,
                        Lanes* features, Lanes* weights) {
  for_strips(channels, [&](auto n, auto strip) {
    const Hermitian sum = load_hermitian(n, strip(sums));
    const Matrix w(n, n, strip(whitener));
    Hermitian whitened = sum;
    for (int i = 0; i < n; ++i) {
      const auto row = w[i] * sum;
      for (int j = i; j < n; ++j) whitened.set(i, j, row.dot(w[j]));
    }
    const Vec weight = strip(weights)[0] = sum.trace() / (sum.trace() + half_evidence);
    const Vec scale = weight / (whitened.trace() + kTiny);
    for (int i = 0; i < n * n; ++i) {
      const Vec entry = whitened.packed[i] * scale;
      // An entry off the diagonal stands for two.
      strip(features)[i] = i % (n + 1) == 0 ? entry - weight * (1.0f / n) : entry * 1.4142135f;
    }
  });
}

}  // namespace
}  // namespace mbica::detail
