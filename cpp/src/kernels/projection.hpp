// Iterative projection, one row at a time, under the source models of AuxIVA and ILRMA.
#pragma once

#include "moments.hpp"

namespace mbica::detail {
namespace {

// With fewer rows than channels, the pseudo-inverse stands for a background that is uncorrelated
// with the sources, which makes this OverIVA's update.
template <class Size>
void project_row(Strip demixing, int sources, int source, Hermitian<Size> covariance) {
  auto direction = dual_row(Matrix(covariance.n, sources, demixing), source);
  direction.normalise();
  auto column = conjugate(direction);
  solve_in_place(&covariance, &column);
  auto row = conjugate(column);
  row.scale(rsqrt(max(row.dot(direction).re, kLeastDivisor)));
  store_row(demixing, source, row);
}

void iva_round(Products products, int sources, const float* weights, Lanes* demixing) {
  for_strips<kMostChannels>(products.size, [&](auto n, auto strip) {
    const Columns columns(n, strip, products);
    for (int source = 0; source < sources; ++source) {
      const float* own = weights + std::ptrdiff_t{source} * columns.count;
      project_row(strip(demixing), sources, source,
                  weighted_covariance(columns, [&](int t) { return splat(own[t]); }));
    }
  });
}

void add_powers(Products products, int sources, const Lanes* demixing, Lanes* frame_powers) {
  for_strips<kMostChannels>(products.size, [&](auto n, auto strip) {
    const Columns columns(n, strip, products);
    for (int source = 0; source < sources; ++source) {
      const OutputPower power(load_row(n, strip(demixing), source));
      const Strip sums = strip(frame_powers) + std::ptrdiff_t{source} * columns.count;
      for (int t = 0; t < columns.count; ++t) sums[t] += power(columns[t]);
    }
  });
}

// ILRMA keeps each bin's output near unit power, so that one floor suits every bin.
constexpr float kLeastVariance = 1e-6f;

inline Vec low_rank_precision(const LowRankModel& model, Strip bases, std::ptrdiff_t frame) {
  Vec variance = splat(kLeastVariance);
  for (int c = 0; c < model.components; ++c) {
    variance += bases[c] * model.activations[frame * model.components + c];
  }
  return 1.0f / variance;
}

void low_rank_project(Products products, int sources, int source, LowRankModel model,
                      Lanes* demixing) {
  for_strips<kMostChannels>(products.size, [&](auto n, auto strip) {
    const Strip bases = strip(model.bases);
    project_row(strip(demixing), sources, source,
                weighted_covariance(Columns(n, strip, products),
                                    [&](int t) { return low_rank_precision(model, bases, t); }));
    auto row = load_row(n, strip(demixing), source);
    const Vec scale = 1.0f / max(row.squared_norm(), kLeastDivisor);
    for (int c = 0; c < model.components; ++c) bases[c] *= scale;
    row.normalise();
    store_row(strip(demixing), source, row);
  });
}

// The multiplicative Itakura-Saito updates: the bases' in full, and the activations' sums.
void low_rank_fit(Products products, const Lanes* row, LowRankModel model) {
  for_strips<kMostChannels>(products.size, [&](auto n, auto strip) {
    const Columns columns(n, strip, products);
    const OutputPower power(load_row(n, strip(row), 0));
    const Strip bases = strip(model.bases), sums = strip(model.activation_sums);
    with_size<kMostComponents>(model.components, [&](auto components) {
      model.components = components;
      Array<Vec, components.kCapacity> above, below;
      for (int c = 0; c < components; ++c) above[c] = Vec{}, below[c] = splat(kTiny);
      for (std::ptrdiff_t t = 0; t < columns.count; ++t) {
        const Vec precision = low_rank_precision(model, bases, t);
        const Vec misfit = power(columns[t]) * precision * precision;
        for (int c = 0; c < components; ++c) {
          above[c] += misfit * model.activations[t * components + c];
          below[c] += precision * model.activations[t * components + c];
        }
      }
      for (int c = 0; c < components; ++c)
        bases[c] = max(bases[c] * sqrt(above[c] / below[c]), kLeastFactor);
      for (std::ptrdiff_t t = 0; t < columns.count; ++t) {
        const Vec precision = low_rank_precision(model, bases, t);
        const Vec misfit = power(columns[t]) * precision * precision;
        for (int c = 0; c < components; ++c) {
          sums[2 * (t * components + c)] += misfit * bases[c];
          sums[2 * (t * components + c) + 1] += precision * bases[c];
        }
      }
    });
  });
}

}  // namespace
}  // namespace mbica::detail
