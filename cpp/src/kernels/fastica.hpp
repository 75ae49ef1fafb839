// Symmetric complex FastICA with the contrast sqrt(0.1 + |y|^2).
#pragma once

#include "moments.hpp"

namespace mbica::detail {
namespace {

constexpr float kContrastSmoothing = 0.1f;

// E[g y z^H] - E[g + u g'] w, without the factor of a half that both terms share.
// `mean` turns a mean over the columns as they are laid out into the mean over a bin's columns.
template <class Size, class Mean>
Matrix<Size> fastica_step(const Columns<Size>& columns, const Matrix<Size>& w, Mean mean) {
  const float slope_of_zero = 2 / __builtin_sqrtf(kContrastSmoothing);
  Matrix<Size> steps = w;
  Vec sums[Size::kCapacity] = {}, cubes[Size::kCapacity] = {};
  for_output_covariances(
      columns, w,
      [&](int i, const auto& power, ConstStrip column) {
        const Vec g = rough_rsqrt(max(power.plus(kContrastSmoothing, column), kContrastSmoothing));
        sums[i] += g;
        cubes[i] += g * g * g;
        return g;
      },
      [&](int i, Hermitian<Size> covariance) {
        const Vec slope = sums[i] + kContrastSmoothing * cubes[i];  // 2 (g + u g')
        for (int j = 0; j < columns.n * columns.n; ++j)
          covariance.packed[j] = mean(covariance.packed[j], 0);
        steps[i] = w[i] * covariance;
        steps[i].add(w[i], {-0.5f * mean(slope * (1.0f / columns.count), slope_of_zero), Vec{}});
      });
  return steps;
}

// One round for the lanes that are moving. Returns those that still are.
template <class Size, class Mean>
Mask fastica_round(const Columns<Size>& columns, Matrix<Size>& w, Mask moving, Mean mean) {
  constexpr float kSettledOverlap = 1 - 1e-6f;
  auto next = fastica_step(columns, w, mean);
  make_unitary(next);
  Mask moved{};
  for (int i = 0; i < w.rows; ++i) {
    moved |= norm(next[i].dot(w[i])) <= kSettledOverlap * kSettledOverlap;
    for (int j = 0; j < w.rows; ++j) w[i][j] = select(moving, next[i][j], w[i][j]);
  }
  return moving & moved;
}

// Most bins settle in a dozen rounds, but nearly every tile has one that takes fifty. Such a
// straggler goes on alone, with its columns spread over the lanes.
template <class Size>
void finish_alone(const Columns<Size>& columns, Matrix<Size>& w, int lane, int rounds,
                  Lanes* scratch) {
  const Size n = columns.n;
  const int groups = (columns.count + kWidth - 1) / kWidth,
            padding = groups * kWidth - columns.count;
  for (int t = 0; t < groups * kWidth; ++t) {
    Lanes* group = scratch + std::ptrdiff_t{t / kWidth} * n * n;
    for (int i = 0; i < n * n; ++i)
      group[i].lane[t % kWidth] = t < columns.count ? columns[t][i][lane] : 0;
  }
  const Columns spread(n, StripPicker{0}, {scratch, groups, n});
  const auto mean = [&](Vec lane_means, float value_in_padding) {
    return splat((sum_lanes(lane_means) * groups - value_in_padding * padding) / columns.count);
  };
  auto own = w;
  for (int i = 0; i < n; ++i) {
    for (int j = 0; j < n; ++j) own[i][j] = {splat(w[i][j].re[lane]), splat(w[i][j].im[lane])};
  }
  while (rounds-- > 0 && fastica_round(spread, own, ~Mask{}, mean)[0]) {
  }
  for (int i = 0; i < n; ++i) {
    for (int j = 0; j < n; ++j)
      w[i][j].re[lane] = own[i][j].re[0], w[i][j].im[lane] = own[i][j].im[0];
  }
}

void fastica(Products products, Lanes* demixing, Lanes* scratch) {
  constexpr int kMostRounds = 50;
  constexpr int kMostStragglers = kWidth / 4;
  for_strips(products.size, [&](auto n, auto strip) {
    const Columns columns(n, strip, products);
    Matrix w(n, n, strip(demixing));
    make_unitary(w);
    Mask moving = ~Mask{};
    int rounds = kMostRounds;
    for (; rounds > 0 && count(moving) > kMostStragglers; --rounds) {
      moving = fastica_round(columns, w, moving, [](Vec mean, float) { return mean; });
    }
    for (int lane = 0; lane < kWidth; ++lane) {
      if (moving[lane]) finish_alone(columns, w, lane, rounds, scratch);
    }
    w.store_to(strip(demixing));
  });
}

}  // namespace
}  // namespace mbica::detail
