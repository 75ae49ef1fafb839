// The mixture of directions, with a full-rank covariance for each class.
#pragma once

#include "moments.hpp"

namespace mbica::detail {
namespace {

constexpr float kShapeLoading = 1e-4f;  // against eigenvalues whose mean is one

// A column's direction z / |z| has a complex angular central Gaussian density in each class:
//   p(k | z) is proportional to prior(k) / (det R_k (z^H inverse(R_k) z)^size).
// distance(k, t) is that quadratic form, times the size-th root of the determinant. A class without
// a prior is left out. Each step is done for all columns, up to Most. A weight is the posterior
// over the distance, and `stride` parts the classes.
template <int Most, class Size, class Distance, class Prior, class Values>
[[gnu::always_inline]] inline void classify(Size n, int classes, int columns, Distance distance,
                                            Prior prior, Values posteriors, Values weights,
                                            std::ptrdiff_t stride) {
  Vec units[Most], scales[Most];
  for (int t = 0; t < columns; ++t) units[t] = splat(kTiny), scales[t] = splat(kLeastDivisor);
  unsigned sounding = 0;
  for (int k = 0; k < classes; ++k) {
    for (int t = 0; t < columns; ++t) {
      Vec own{};
      if (prior(k, t) != 0) {
        own = 1.0f / max(distance(k, t), kTiny);
        units[t] = max(units[t], own), sounding |= 1 << k;
      }
      posteriors[k * stride + t] = weights[k * stride + t] = own;
    }
  }
  for (int t = 0; t < columns; ++t) units[t] = 1.0f / units[t];
  for (int k = 0; k < classes; ++k) {
    for (int t = 0; t < columns && sounding >> k & 1; ++t) {
      const Vec relative = weights[k * stride + t] * units[t];
      Vec likelihood = prior(k, t) * (n % 2 ? relative : splat(1));
      for (int i = 0; i < n / 2; ++i) likelihood *= relative * relative;
      scales[t] += posteriors[k * stride + t] = likelihood;
    }
  }
  for (int t = 0; t < columns; ++t) scales[t] = 1.0f / scales[t];
  for (int k = 0; k < classes; ++k) {
    for (int t = 0; t < columns && sounding >> k & 1; ++t) {
      weights[k * stride + t] *= posteriors[k * stride + t] *= scales[t];
    }
  }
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
  invert_in_place(shape, determinant);
  const Vec factor = root(determinant, n);
  for (int i = 0; i < n * n; ++i) scaled[i] = shape.packed[i] * factor;
}

// Few people speak at any moment, so most columns have no weight.
void add_weighted(Products products, const Lanes* weights, Lanes* sum) {
  constexpr int kListed = 64;
  for_strips([&](auto strip) {
    const Columns all(products.size, strip, products);
    for (int t = 0; t < all.count;) {
      int columns[kListed], count = 0;
      for (; t < all.count && count < kListed; ++t) {
        columns[count] = t;
        count += any_above_zero(strip(weights)[t]);
      }
      add_columns(
          all.n * all.n, count, [&](int i) { return all[columns[i]]; },
          [&](int i) { return strip(weights)[columns[i]]; }, strip(sum));
    }
  });
}

void settle_shapes(int channels, MixtureModel model) {
  for_channel_strips(channels, [&](auto n, auto strip) {
    for (int k = 0; k < model.classes; ++k) {
      const Strip shape = strip(model.shapes) + k * n * n;
      store_shape(load_hermitian(n, shape), shape, strip(model.scaled) + k * n * n);
    }
  });
}

void classify_columns(Products products, MixtureModel model, const float* priors, int prior_frames,
                      Lanes* posteriors, Lanes* weights) {
  for_channel_strips(products.size, [&](auto n, auto strip) {
    constexpr int kBlock = n.kCapacity <= 4 ? 16 : 4;  // as many columns as stay in the cache
    const Columns columns(n, strip, products);
    for_blocks<kBlock>(columns.count, [&](int first, int count) {
      classify<kBlock>(
          n, model.classes, count,
          [&](int k, int t) {
            return trace_of_product(n, strip(model.scaled) + k * n * n, columns[first + t]);
          },
          [&](int k, int t) { return priors[k * prior_frames + first + t]; },
          strip(posteriors) + first, strip(weights) + first, columns.count);
    });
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
