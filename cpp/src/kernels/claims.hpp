// How well each output of a bin fits each output of the bins around it.
#pragma once

#include "moments.hpp"
#include "shuffles.hpp"

namespace mbica::detail {
namespace {

// Sums of an output's amplitudes over frames.
struct Envelope {
  Vec sum{}, energy{};

  // Returns the amplitude.
  Vec add(Vec power) {
    power += kLeastDivisor;
    const Vec amplitude = power * rough_rsqrt(power);
    sum += amplitude;
    energy += power;
    return amplitude;
  }
  Vec steadiness(int frames) const { return sum / energy * sum * (1.0f / frames); }
  Vec inverse_spread(int frames) const {
    constexpr float kLeastSwing = 0.01f;  // of the energy; a flat envelope correlates with nothing
    return rsqrt(energy * max(1.0f - steadiness(frames), kLeastSwing));
  }
};

// The next bin is left out: a note that ICA has split in one bin is split there as well.
void claim_by_timing(const Lanes* powers, std::ptrdiff_t stride, int outputs, int frames,
                     Lanes* claims, Lanes* steadiness) {
  constexpr int kNearest = 2, kFarthest = 4;
  for_strips(outputs, [&](auto n, auto strip) {
    Vec heard[n.kCapacity][n.kCapacity] = {};
    Envelope envelopes[n.kCapacity];
    for (int t = 0; t < frames; ++t) {
      Vec own[n.kCapacity], around[n.kCapacity], total = splat(kLeastDivisor);
      for (int i = 0; i < n; ++i) {
        const ConstStrip power = strip(powers) + (std::ptrdiff_t{i} * frames + t);
        envelopes[i].add(own[i] = power[0]);
        around[i] = splat(kLeastDivisor);
        for (int distance = kNearest; distance <= kFarthest; ++distance)
          around[i] += power[-distance * stride] + power[distance * stride];
        total += around[i];
      }
      const Vec scale = 1.0f / total;
      for (int i = 0; i < n; ++i) {
        for (int j = 0; j < n; ++j) heard[i][j] += around[i] * scale * own[j];
      }
    }
    for (int j = 0; j < n; ++j) {
      const Vec scale = 1.0f / envelopes[j].energy;
      for (int i = 0; i < n; ++i) strip(claims)[i * n + j] = heard[i][j] * scale;
      strip(steadiness)[j] = envelopes[j].steadiness(frames);
    }
  });
}

// Lane l's octave is in lane 2 l + odd of two other tiles. The upper lanes have none.
void claim_by_octave(const Lanes* powers, const Lanes* octave, std::ptrdiff_t stride, bool odd,
                     int outputs, int frames, Lanes* correlations) {
  for (int i = 0; i < outputs * outputs; ++i) correlations[i] = {};
  for_strips(outputs, [&](auto n, auto strip) {
    if (2 * strip.lane >= kLanes) return;
    const auto octave_power = [&](std::ptrdiff_t i) {
      const auto both = [&](int lane) {
        return lane < kLanes ? StripPicker{lane}(octave)[i] + StripPicker{lane}(octave)[i + stride]
                             : Vec{};
      };
      const Vec low = both(2 * strip.lane), high = both(2 * strip.lane + kWidth);
      const auto [evens, odds] = unzip(low, high);
      return odd ? odds : evens;
    };
    Envelope here[n.kCapacity], there[n.kCapacity];
    Vec products[n.kCapacity][n.kCapacity] = {};
    for (std::ptrdiff_t t = 0; t < frames; ++t) {
      Vec own[n.kCapacity];
      for (int j = 0; j < n; ++j) own[j] = here[j].add(strip(powers)[j * frames + t]);
      for (int i = 0; i < n; ++i) {
        const Vec other = there[i].add(octave_power(i * frames + t));
        for (int j = 0; j < n; ++j) products[i][j] += other * own[j];
      }
    }
    for (int i = 0; i < n; ++i) {
      for (int j = 0; j < n; ++j) {
        strip(correlations)[i * n + j] =
            (products[i][j] - there[i].sum * here[j].sum * (1.0f / frames)) *
            there[i].inverse_spread(frames) * here[j].inverse_spread(frames);
      }
    }
  });
}

void unit_directions(const Lanes* mixing, int channels, int outputs, Lanes* directions,
                     Lanes* levels) {
  const int used = channels < kSignatureChannels ? channels : kSignatureChannels;
  for_strips<kSignatureChannels>(used, [&](auto m, auto strip) {
    for (int j = 0; j < outputs; ++j) {
      Row column(m);
      for (int i = 0; i < m; ++i)
        column[i] = load(strip(mixing), i * (channels - 1) / (m - 1) * outputs + j);
      strip(levels)[j] = column.squared_norm() + kLeastDivisor;
      column.normalise();
      pack_outer_product(column, strip(directions) + j * m * m);
    }
  });
}

// With R the mean of an output's a a^H in the bins around, a column a has the likelihood of the
// complex angular central Gaussian, whose M-th root is 1 / (det(R)^(1/M) a^H inverse(R) a).
void claim_by_direction(const Lanes* directions, std::ptrdiff_t stride, int channels, int outputs,
                        Lanes* misfits, Lanes* determinants) {
  constexpr float kNext = 0.4f, kNextButOne = 0.1f;
  constexpr float kCommonShare = 0.02f;  // of all outputs' mean, as no direction is quite certain
  const int used = channels < kSignatureChannels ? channels : kSignatureChannels;
  for_strips<kSignatureChannels>(used, [&](auto m, auto strip) {
    const int entries = m * m;
    const auto around = [&](int entry) {
      const ConstStrip own = strip(directions) + entry;
      return kNext * (own[-stride] + own[stride]) +
             kNextButOne * (own[-2 * stride] + own[2 * stride]);
    };
    Vec common[m.kCapacity * m.kCapacity];
    for (int e = 0; e < entries; ++e) {
      common[e] = splat(e % (m + 1) == 0 ? kRounding : 0);
      for (int i = 0; i < outputs; ++i)
        common[e] += around(i * entries + e) * (kCommonShare / outputs);
    }
    for (int i = 0; i < outputs; ++i) {
      auto spread = load_hermitian(m, common);
      for (int e = 0; e < entries; ++e) spread.packed[e] += around(i * entries + e);
      invert_in_place(spread, strip(determinants)[i]);
      for (int j = 0; j < outputs; ++j) {
        strip(misfits)[i * outputs + j] =
            trace_of_product(m, spread.packed, strip(directions) + j * entries);
      }
    }
  });
}

}  // namespace
}  // namespace mbica::detail
