// The Wiener stage's loops over the bins of one frame.
#pragma once

#include "vector.hpp"

namespace mbica::detail {
namespace {

void add_spectrum_power(const float* __restrict spectrum, int bins, float* __restrict power) {
  for (std::ptrdiff_t k = 0; k < bins; ++k) {
    power[k] += spectrum[2 * k] * spectrum[2 * k] + spectrum[2 * k + 1] * spectrum[2 * k + 1];
  }
}

void add_weighted_spectrum(const float* __restrict spectrum, const float* __restrict gain, int bins,
                           float* __restrict sum) {
  for (std::ptrdiff_t k = 0; k < bins; ++k) {
    sum[2 * k] += gain[k] * spectrum[2 * k];
    sum[2 * k + 1] += gain[k] * spectrum[2 * k + 1];
  }
}

// Calls body(offset, part, source, share, precision) for every vector of bins. `share` is the
// fraction of the part's modelled power that comes from the source, `precision` is that power's
// reciprocal, and offset(row) is where those bins lie in a row of an array.
template <class Body>
void for_shares(const WienerFrame& frame, Body body) {
  with_size(frame.sources, [&](auto n) {
    for (int part = 0; part < frame.parts; ++part) {
      for (int k = 0; k < frame.stride; k += kWidth) {
        const auto offset = [&](std::ptrdiff_t row) { return row * frame.stride + k; };
        const auto read = [&](const float* rows, int row) {
          return *reinterpret_cast<const Vec*>(rows + offset(row));
        };
        Vec heard[n.kCapacity], total{};
        for (int i = 0; i < n; ++i) {
          total += heard[i] = read(frame.leakage, part * n + i) * read(frame.variances, i);
        }
        const Vec precision = 1.0f / total;
        for (int i = 0; i < n; ++i) body(offset, part, i, heard[i] * precision, precision);
      }
    }
  });
}

void leakage_sums(WienerFrame frame, const float* powers, float* sums) {
  const int pairs = frame.parts * frame.sources;
  for_shares(frame, [&](auto offset, int part, int source, Vec share, Vec precision) {
    const Vec misfit = *reinterpret_cast<const Vec*>(powers + offset(part)) * precision;
    const int pair = part * frame.sources + source;
    *reinterpret_cast<Vec*>(sums + offset(pair)) += share * misfit;
    *reinterpret_cast<Vec*>(sums + offset(pairs + pair)) += share;
  });
}

void wiener_gains(WienerFrame frame, float* gains) {
  for_shares(frame, [&](auto offset, int part, int source, Vec share, Vec) {
    *reinterpret_cast<Vec*>(gains + offset(source * frame.parts + part)) = share;
  });
}

}  // namespace
}  // namespace mbica::detail
