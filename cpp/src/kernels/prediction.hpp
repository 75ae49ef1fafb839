// Weighted prediction error: late echoes are what earlier frames predict of a frame.
#pragma once

#include "algebra.hpp"

namespace mbica::detail {
namespace {

// With frames in a row, a frame's past is `order` consecutive numbers. This adds, for a block of
// them, the products sum over t of weight(t) left(t)[i] conj(right(t)[j]).
template <int Height, int Width>
void add_block(ConstStrip left, ConstStrip right, ConstStrip weights, int channels, int first,
               int end, Strip sums, int stride) {
  Complex block[Height][Width] = {};
  for (std::ptrdiff_t t = first; t < end; ++t) {
    Complex weighted[Height];
    for (int i = 0; i < Height; ++i) weighted[i] = load(left, t * channels + i) * weights[t];
    for (int j = 0; j < Width; ++j) {
      const Complex other = load(right, t * channels + j);
      for (int i = 0; i < Height; ++i) {
        block[i][j].re += weighted[i].re * other.re;
        block[i][j].re += weighted[i].im * other.im;
        block[i][j].im += weighted[i].im * other.re;
        block[i][j].im -= weighted[i].re * other.im;
      }
    }
  }
  for (int i = 0; i < Height; ++i) {
    for (int j = 0; j < Width; ++j)
      store(sums, i * stride + j, load(sums, i * stride + j) + block[i][j]);
  }
}

// The past's weighted covariance, of which the lower triangle counts, and its products with
// `errors`.
inline void sum_statistics(const Prediction& p, StripPicker strip, const Lanes* weights,
                           int first_frame) {
  constexpr int kFramesInCache = 32;
  constexpr int kWide = kWidth == 16 ? kPredictionBlock : 2;  // as many as the registers hold
  const ConstStrip past = strip(static_cast<const Lanes*>(p.past));
  const ConstStrip errors = strip(static_cast<const Lanes*>(p.errors));
  const Strip covariance = strip(p.covariance), cross = strip(p.cross);
  for (int i = 0; i < 2 * p.stride * p.stride; ++i) covariance[i] = Vec{};
  for (int i = 0; i < 2 * p.stride * p.channels; ++i) cross[i] = Vec{};
  for (int first = first_frame; first < p.frames; first += kFramesInCache) {
    const int end = first + kFramesInCache < p.frames ? first + kFramesInCache : p.frames;
    for (int i = 0; i < p.order; i += 2) {
      for (int j = 0; j <= i; j += kWide) {
        add_block<2, kWide>(past + 2 * i, past + 2 * j, strip(weights), p.channels, first, end,
                            covariance + 2 * (i * p.stride + j), p.stride);
      }
    }
    for (int m = 0; m < p.channels; ++m) {
      for (int j = 0; j < p.order; j += kPredictionBlock) {
        add_block<1, kPredictionBlock>(errors + 2 * m, past + 2 * j, strip(weights), p.channels,
                                       first, end, cross + 2 * (m * p.stride + j), p.stride);
      }
    }
  }
}

// Replaces each row of `cross` by itself times the inverse of `covariance`, by Cholesky.
inline void solve_rows(const Prediction& p, StripPicker strip) {
  const auto row = [&](Lanes* matrix, int i) { return strip(matrix) + 2 * i * p.stride; };
  for (int i = 0; i < p.order; ++i) {
    const Strip own = row(p.covariance, i);
    const Vec least_pivot = kRounding * own[2 * i] + kTiny;
    for (int j = 0; j <= i; ++j) {
      const Strip other = row(p.covariance, j);
      Complex rest = load(own, j);
      for (int k = 0; k < j; ++k) rest -= load(own, k) * conj(load(other, k));
      // The diagonal holds reciprocals. A direction with nothing new in it is dropped.
      const Complex pivot{rest.re > least_pivot ? rsqrt(max(rest.re, least_pivot)) : Vec{}, Vec{}};
      store(own, j, j == i ? pivot : rest * other[2 * j]);
    }
  }
  for (int m = 0; m < p.channels; ++m) {
    const Strip x = row(p.cross, m);
    for (int j = 0; j < p.order; ++j) {
      Complex rest = load(x, j);
      for (int k = 0; k < j; ++k) rest -= load(x, k) * conj(load(row(p.covariance, j), k));
      store(x, j, rest * row(p.covariance, j)[2 * j]);
    }
    for (int j = p.order - 1; j >= 0; --j) {
      const Complex value = load(x, j) * row(p.covariance, j)[2 * j];
      store(x, j, value);
      for (int k = 0; k < j; ++k) store(x, k, load(x, k) - value * load(row(p.covariance, j), k));
    }
  }
}

// It fits what the errors still hold of the past, so rounding in one round is mended in the next.
void predict_round(const Prediction& p, const Lanes* weights, int first_frame) {
  for_strips([&](auto strip) {
    sum_statistics(p, strip, weights, first_frame);
    solve_rows(p, strip);
    constexpr int kFramesAtOnce = kPredictionBlock;
    for (std::ptrdiff_t t = 0; t < p.frames; t += kFramesAtOnce) {
      for (int m = 0; m < p.channels; ++m) {
        Complex sums[kFramesAtOnce] = {};
        for (int j = 0; j < p.order; ++j) {
          const Complex tap = load(strip(p.cross), m * p.stride + j);
          for (int i = 0; i < kFramesAtOnce; ++i)
            sums[i] += tap * load(strip(p.past), (t + i) * p.channels + j);
        }
        for (int i = 0; i < kFramesAtOnce && t + i < p.frames; ++i) {
          const std::ptrdiff_t at = (t + i) * p.channels + m;
          store(strip(p.errors), at, load(strip(p.errors), at) - sums[i]);
        }
      }
    }
  });
}

}  // namespace
}  // namespace mbica::detail
