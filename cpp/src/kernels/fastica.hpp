// Symmetric complex FastICA with the contrast sqrt(0.1 + |y|^2).
#pragma once

#include "moments.hpp"
#include "shuffles.hpp"

namespace mbica::detail {
namespace {

constexpr float kContrastSmoothing = 0.1f;

// E[g y z^H] - E[g + u g'] w, without the factor of a half that both terms share.
// `mean` turns a mean over the columns as they are laid out into the mean over a bin's columns.
template <class Size, class Mean>
Matrix<Size> fastica_step(const Columns<Size>& columns, const Matrix<Size>& w, Mean mean) {
  const float slope_of_zero = 2 / __builtin_sqrtf(kContrastSmoothing);
  Matrix<Size> steps = w;
  Vec slopes[Size::kCapacity] = {}, smoothed{};
  for_output_covariances(
      columns, w,
      [&](int i, const auto& power, const Vec* column) {
        // Two unitary rows share a column's power, and come in one pass.
        const bool is_rest = Size::kCapacity == 2 && i == 1;
        smoothed = is_rest ? (column[0] + column[3] + 2 * kContrastSmoothing) - smoothed
                           : power.plus(kContrastSmoothing, column);
        const Vec g = rough_rsqrt(at_least(smoothed, kContrastSmoothing));
        slopes[i] += g * (1 / kContrastSmoothing + g * g);
        return g;
      },
      [&](int i, Hermitian<Size> covariance) {
        const Vec slope = kContrastSmoothing * slopes[i];  // 2 (g + u g')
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

// Most bins settle in a dozen rounds, but nearly every tile has one that takes fifty. So whenever
// half have settled, the others take over their lanes, and a round has half as many columns.
// Lane l works for the bin in lane l % width, on its own share of that bin's columns.
template <class Size>
class Folding {
 public:
  Columns<Size> columns;
  Matrix<Size> w;
  Mask moving = ~Mask{};

  Folding(const Columns<Size>& all, Strip demixing)
      : columns(all), w(all.n, all.n, demixing), demixing_(demixing), count_(all.count) {}

  // Of a bin's columns, from each lane's own. Columns of zeros fill up the last lanes.
  Vec mean(Vec means, float value_in_padding) const {
    for (int step = width_; step < kWidth; step *= 2)
      means += permute(means, lane_numbers() ^ step);
    const float padding = columns.count * (kWidth / width_) - count_;
    return (means * static_cast<float>(columns.count) - value_in_padding * padding) *
           (1.0f / count_);
  }

  void fold(Vec* scratch) {
    store();
    const int half = width_ / 2, entries = columns.n * columns.n;
    Mask from{}, takes_second{}, next_moving{}, next_origins{};
    int slots[kWidth], filled = 0;
    for (int slot = 0; slot < 2 * width_; ++slot) {  // those that move, and then the others
      if ((moving[slot % width_] != 0) == (slot < width_)) slots[filled++] = slot % width_;
    }
    for (int lane = 0, copy = 0; lane < kWidth; ++copy) {
      for (int slot = 0; slot < half; ++slot, ++lane) {
        from[lane] = copy / 2 * width_ + slots[slot];
        takes_second[lane] = -(copy % 2);
        next_moving[lane] = moving[slots[slot]];
        next_origins[lane] = origins_[slots[slot]];
      }
    }
    for (int t = 0; t < columns.count; t += 2) {
      for (int i = 0; i < entries; ++i) {
        const Vec second = t + 1 < columns.count ? permute(columns[t + 1][i], from) : Vec{};
        scratch[t / 2 * entries + i] = takes_second ? second : permute(columns[t][i], from);
      }
    }
    columns.data = scratch;
    columns.count = (columns.count + 1) / 2;
    for (int i = 0; i < w.rows; ++i) {
      for (int j = 0; j < w.rows; ++j)
        w[i][j] = {permute(w[i][j].re, from), permute(w[i][j].im, from)};
    }
    moving = next_moving, origins_ = next_origins, width_ = half;
  }

  void store() const {
    for (int entry = 0; entry < w.rows * w.rows; ++entry) {
      const Complex value = w[entry / w.rows][entry % w.rows];
      for (int slot = 0; slot < width_; ++slot) {
        demixing_[2 * entry][origins_[slot]] = value.re[slot];
        demixing_[2 * entry + 1][origins_[slot]] = value.im[slot];
      }
    }
  }

 private:
  Strip demixing_;
  int count_, width_ = kWidth;
  Mask origins_ = lane_numbers();  // in the strip, of each lane's bin
};

void fastica(Products products, Lanes* demixing, Lanes* scratch) {
  constexpr int kMostRounds = 50;
  for_strips(products.size, [&](auto n, auto strip) {
    Folding bins(Columns(n, strip, products), strip(demixing));
    make_unitary(bins.w);
    for (int round = 0; round < kMostRounds && count(bins.moving) > 0; ++round) {
      while (2 * count(bins.moving) <= kWidth) bins.fold(reinterpret_cast<Vec*>(scratch));
      bins.moving = fastica_round(bins.columns, bins.w, bins.moving, [&](Vec means, float padding) {
        return bins.mean(means, padding);
      });
    }
    bins.store();
  });
}

}  // namespace
}  // namespace mbica::detail
