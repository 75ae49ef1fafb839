// What alignment compares: when each output is active, and where it comes from.
#pragma once

#include "moments.hpp"
#include "shuffles.hpp"

namespace mbica::detail {
namespace {

// Returns their mean.
template <class Size>
Vec store_powers(const Columns<Size>& columns, const Row<Size>& row, Strip powers) {
  const OutputPower power(row);
  Vec sum{};
  for (int t = 0; t < columns.count; ++t) sum += powers[t] = power(columns[t]);
  return sum * (1.0f / columns.count);
}

void relative_powers(Products products, const Lanes* demixing, Lanes* powers) {
  for_strips(products.size, [&](auto n, auto strip) {
    const Columns columns(n, strip, products);
    for (int source = 0; source < n; ++source) {
      const Strip own = strip(powers) + std::ptrdiff_t{source} * columns.count;
      const Vec scale =
          1.0f / (store_powers(columns, load_row(n, strip(demixing), source), own) + kTiny);
      for (int t = 0; t < columns.count; ++t) own[t] *= scale;
    }
  });
}

void image_powers(Products products, const Lanes* demixing, const Lanes* mixing, int channels,
                  Lanes* powers) {
  for_strips(products.size, [&](auto n, auto strip) {
    const Columns columns(n, strip, products);
    for (int source = 0; source < n; ++source) {
      Vec gain{};
      for (int m = 0; m < channels; ++m) gain += norm(load(strip(mixing), m * n + source));
      auto row = load_row(n, strip(demixing), source);
      row.scale(sqrt(gain));
      store_powers(columns, row, strip(powers) + std::ptrdiff_t{source} * columns.count);
    }
  });
}

void power_ratios(Lanes* powers, int sources, int frames) {
  for_strips(sources, [&](auto n, auto strip) {
    const Strip values = strip(powers);
    const std::ptrdiff_t stride = frames;
    for (int t = 0; t < frames; ++t) {
      Vec total = splat(kLeastDivisor);
      for (int i = 0; i < n; ++i) total += values[i * stride + t];
      const Vec scale = 1.0f / total;
      for (int i = 0; i < n; ++i) values[i * stride + t] *= scale;
    }
    for (int i = 0; i < n; ++i) {
      const Strip ratio = values + i * stride;
      Vec mean{}, energy = splat(kLeastEnergy);
      for (int t = 0; t < frames; ++t) mean += ratio[t];
      mean *= 1.0f / frames;
      for (int t = 0; t < frames; ++t) energy += (ratio[t] - mean) * (ratio[t] - mean);
      const Vec scale = rsqrt(energy);
      for (int t = 0; t < frames; ++t) ratio[t] = (ratio[t] - mean) * scale;
    }
  });
}

// A mixing column's outer product is free of ICA's arbitrary phase. Taking away what all sources
// share and normalising the rest keeps the cue alive at low frequencies, where they barely differ.
void spatial_signatures(const Lanes* mixing, int channels, int sources, float length,
                        Lanes* signatures) {
  constexpr float kLeastSpread = 0.01f;
  const int used = channels < kSignatureChannels ? channels : kSignatureChannels;
  for_strips<kSignatureChannels>(used, [&](auto m, auto strip) {
    const Strip out = strip(signatures);
    for (int i = 0; i < sources * kLanes; ++i) out[i] = Vec{};
    for (int source = 0; source < sources; ++source) {
      Row column(m);
      for (int i = 0; i < m; ++i) {
        const ConstStrip row = strip(mixing) + 2 * sources * (i * (channels - 1) / (m - 1));
        Vec power = splat(kLeastDivisor);
        for (int j = 0; j < sources; ++j) power += norm(load(row, j));
        column[i] = load(row, source) * rsqrt(power);
      }
      column.normalise();
      pack_outer_product(column, out + source * kLanes);
    }
    Vec spread = splat(kLeastSpread);
    for (int entry = 0; entry < m * m; ++entry) {
      const float weight = entry % (m + 1) == 0 ? 1.0f : 1.4142135f;  // stands for two entries
      Vec mean{};
      for (int j = 0; j < sources; ++j) mean += out[j * kLanes + entry] * (1.0f / sources);
      for (int j = 0; j < sources; ++j) {
        const Vec centred = out[j * kLanes + entry] = (out[j * kLanes + entry] - mean) * weight;
        spread += centred * centred * (1.0f / sources);
      }
    }
    const Vec scale = length * rsqrt(spread);
    for (int i = 0; i < sources * kLanes; ++i) out[i] *= scale;
  });
}

void write_lanes(const Lanes* values, int count, int lanes, std::ptrdiff_t stride, Lanes* rows) {
  for_strips([&](auto strip) {
    for (int first = 0; first < (count + kLanes - 1) / kLanes * kLanes; first += kWidth) {
      Vec block[kWidth];
      for (int i = 0; i < kWidth; ++i)
        block[i] = first + i < count ? strip(values)[first + i] : Vec{};
      transpose(block);
      for (int l = 0; l < kWidth && strip.lane + l < lanes; ++l)
        reinterpret_cast<Vec*>(rows + (strip.lane + l) * stride)[first / kWidth] = block[l];
    }
  });
}

void dot_rows(const Lanes* left, const Lanes* right, int rows, int stride, int length,
              float* dots) {
  with_size(rows, [&](auto n) {
    const auto row = [&](const Lanes* first, std::ptrdiff_t i) {
      return reinterpret_cast<const Vec*>(first + i * stride);
    };
    // Two rows at a time keep enough sums under way. An odd last one is done twice.
    for (int i = 0; i < n; i += 2) {
      const int next = i + 1 < n ? i + 1 : i;
      Vec sums[n.kCapacity] = {}, next_sums[n.kCapacity] = {};
      for (int t = 0; t < length * (kLanes / kWidth); ++t) {
        for (int j = 0; j < n; ++j) {
          sums[j] += row(left, i)[t] * row(right, j)[t];
          next_sums[j] += row(left, next)[t] * row(right, j)[t];
        }
      }
      for (int j = 0; j < n; ++j) {
        dots[i * n + j] = sum_lanes(sums[j]);
        dots[next * n + j] = sum_lanes(next_sums[j]);
      }
    }
  });
}

}  // namespace
}  // namespace mbica::detail
