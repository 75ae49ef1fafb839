// The mixture of directions, with a full-rank covariance for each class.
#pragma once

#include "moments.hpp"

namespace mbica::detail {
namespace {

constexpr float kShapeLoading = 1e-4f;  // against eigenvalues whose mean is one

// A column's direction z / |z| has a complex angular central Gaussian density in each class:
//   p(k | z) is proportional to prior(k) / (det R_k (z^H inverse(R_k) z)^size).
// `scaled` are those inverses, times the size-th root of the determinant.
// A class without a prior is left out.
template <class Size, class Product, class Scaled, class Prior>
[[gnu::always_inline]] inline void classify(Size n, int classes, const Product& product,
                                            Scaled scaled, Prior prior, Vec* posteriors,
                                            Vec* closeness) {
  Vec nearest = splat(kTiny), total = splat(kLeastDivisor);
  for (int k = 0; k < classes; ++k) {
    posteriors[k] = closeness[k] = Vec{};
    if (prior(k) == 0) continue;
    closeness[k] = 1.0f / max(trace_of_product(n, scaled(k), product), kTiny);
    nearest = max(nearest, closeness[k]);
  }
  const Vec unit = 1.0f / nearest;
  for (int k = 0; k < classes; ++k) {
    if (prior(k) == 0) continue;
    Vec likelihood = splat(prior(k));
    for (int i = 0; i < n; ++i) likelihood *= closeness[k] * unit;
    total += posteriors[k] = likelihood;
  }
  const Vec scale = 1.0f / total;
  for (int k = 0; k < classes; ++k) posteriors[k] *= scale;
}

// By Newton's method. A float's bits are nearly its logarithm, which gives a guess within 7%.
inline Vec root(Vec value, int degree) {
  constexpr int kBitsOfOne = 127 << 23;
  const Vec logarithm = __builtin_convertvector(reinterpret_cast<Mask>(value) - kBitsOfOne, Vec);
  auto guess = reinterpret_cast<Vec>(__builtin_convertvector(logarithm * (1.0f / degree), Mask) +
                                     kBitsOfOne);
  for (int round = 0; round < 3; ++round) {
    Vec power = guess;
    for (int i = 2; i < degree; ++i) power *= guess;
    guess += (value / power - guess) * (1.0f / degree);
  }
  return guess;
}

template <class Size>
void store_shape(Hermitian<Size> shape, Strip shapes, Strip scaled) {
  const Size n = shape.n;
  const Vec scale = static_cast<float>(n) / (shape.trace() + kLeastDivisor);
  for (int i = 0; i < n * n; ++i) {
    shapes[i] = shape.packed[i] = shape.packed[i] * scale + (i % (n + 1) == 0 ? kShapeLoading : 0);
  }
  Vec determinant;
  const Hermitian inverted = inverse(shape, determinant);
  const Vec factor = root(determinant, n);
  for (int i = 0; i < n * n; ++i) scaled[i] = inverted.packed[i] * factor;
}

// Entries from `first` on, in blocks whose sums stay in the registers.
template <int Block = 3 * kWidth / 2>
void add_weighted_entries(ConstStrip products, int entries, int first, ConstStrip weights,
                          const int* columns, int count, Strip sums) {
  for (; first + Block <= entries; first += Block) {
    Vec own[Block] = {};
    for (int i = 0; i < count; ++i) {
      const Vec weight = weights[columns[i]];
      const ConstStrip column = products + (std::ptrdiff_t{columns[i]} * entries + first);
#pragma GCC unroll 24
      for (int j = 0; j < Block; ++j) own[j] += weight * column[j];
    }
#pragma GCC unroll 24
    for (int j = 0; j < Block; ++j) sums[first + j] += own[j];
  }
  constexpr int kSmaller = Block > 16 ? 16 : Block > 9 ? 9 : Block > 4 ? 4 : 1;
  if constexpr (Block > 1)
    add_weighted_entries<kSmaller>(products, entries, first, weights, columns, count, sums);
}

// Few people speak at any moment, so most columns have no weight.
void add_weighted(Products products, const Lanes* weights, Lanes* sum) {
  constexpr int kRun = 64;
  for_strips([&](auto strip) {
    for (int t = 0; t < products.columns;) {
      int columns[kRun], count = 0;
      for (; t < products.columns && count < kRun; ++t) {
        columns[count] = t;
        count += any_above_zero(strip(weights)[t]);
      }
      add_weighted_entries(strip(products.data), products.size * products.size, 0, strip(weights),
                           columns, count, strip(sum));
    }
  });
}

void settle_shapes(int channels, MixtureModel model) {
  for_strips(channels, [&](auto n, auto strip) {
    for (int k = 0; k < model.classes; ++k) {
      const Strip shape = strip(model.shapes) + k * n * n;
      store_shape(load_hermitian(n, shape), shape, strip(model.scaled) + k * n * n);
    }
  });
}

void classify_columns(Products products, MixtureModel model, const float* priors, int prior_frames,
                      Lanes* posteriors, Lanes* weights) {
  for_strips(products.size, [&](auto n, auto strip) {
    const Columns columns(n, strip, products);
    for (int t = 0; t < columns.count; ++t) {
      Vec found[kMostClasses], closeness[kMostClasses];
      classify(
          n, model.classes, columns[t], [&](int k) { return strip(model.scaled) + k * n * n; },
          [&](int k) { return priors[k * prior_frames + t]; }, found, closeness);
      for (int k = 0; k < model.classes; ++k) {
        strip(posteriors)[k * columns.count + t] = found[k];
        strip(weights)[k * columns.count + t] = found[k] * closeness[k];
      }
    }
  });
}

void main_directions(MixtureModel model, int channels, const Lanes* colouring, Lanes* directions) {
  constexpr int kPowerRounds = 6;
  for_strips(channels, [&](auto n, auto strip) {
    const Matrix colour(n, n, strip(colouring));
    for (int k = 0; k < model.classes; ++k) {
      const Hermitian shape = load_hermitian(n, strip(model.shapes) + k * n * n);
      Row direction(n);
      for (int i = 0; i < n; ++i) direction[i].re = shape(i, i).re;
      for (int round = 0; round < kPowerRounds; ++round)
        (direction = direction * shape).normalise();
      for (int m = 0; m < n; ++m)
        store(strip(directions), m * model.classes + k, colour[m].dot(direction));
    }
  });
}

void colour_filter(const Lanes* packed, int channels, const Lanes* colouring, const Lanes* whitener,
                   Lanes* filter) {
  for_strips([&](auto strip) {
    const AnySize<kMostSpatialChannels> n{channels};
    const Hermitian covariance = load_hermitian(n, strip(packed));
    for (int m = 0; m < n; ++m) {
      const auto whitened = load_row(n, strip(colouring), m) * covariance;
      Row row(n);
      for (int i = 0; i < n; ++i) row.add(load_row(n, strip(whitener), i), whitened[i]);
      store_row(strip(filter), m, row);
    }
  });
}

void add_lanes(const Lanes* values, int count, Lanes* sums) {
  for_strips([&](auto strip) {
    for (int i = 0; i < count; ++i) strip(sums)[i] += strip(values)[i];
  });
}

}  // namespace
}  // namespace mbica::detail
