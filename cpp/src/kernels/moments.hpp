// Second-order statistics over frames. Every method is `weighted_covariance` under its own weights.
#pragma once

#include "algebra.hpp"

namespace mbica::detail {
namespace {

// In double: close microphones make this matrix too ill-conditioned for float.
void covariance(const Lanes* samples, int columns, int channels, DoubleLanes* packed) {
  with_size<kMostChannels>(channels, [&](auto size) {
    const int n = size;
    for (int lane = 0; lane < kLanes; lane += kWidth / 2) {
      Array<DoubleVec, size.kCapacity * size.kCapacity> sums;
      for (int i = 0; i < n * n; ++i) sums[i] = DoubleVec{};
      for (std::ptrdiff_t t = 0; t < columns; ++t) {
        DoubleVec re[size.kCapacity], im[size.kCapacity];
        for (int i = 0; i < n; ++i) {
          const Lanes* own = samples + 2 * (t * n + i);
          re[i] = widen(own[0].lane + lane), im[i] = widen(own[1].lane + lane);
          sums[i * n + i] += re[i] * re[i] + im[i] * im[i];
          for (int j = 0; j < i; ++j) {
            sums[j * n + i] += re[j] * re[i] + im[j] * im[i];
            sums[i * n + j] += im[j] * re[i] - re[j] * im[i];
          }
        }
      }
      for (int i = 0; i < n * n; ++i) {
        const DoubleVec mean = sums[i] * (1.0 / columns);
        __builtin_memcpy(packed[i].lane + lane, &mean, sizeof mean);
      }
    }
  });
}

template <class Size, class Packed>
[[gnu::always_inline]] inline void pack_outer_product(const Row<Size>& z, Packed&& packed) {
  const int n = z.n;
  for (int i = 0; i < n; ++i) {
    packed[i * n + i] = norm(z[i]);
    for (int j = i + 1; j < n; ++j) {
      const Complex product = z[i] * conj(z[j]);
      packed[i * n + j] = product.re;
      packed[j * n + i] = product.im;
    }
  }
}

void whitened_products(const Lanes* samples, int columns, int channels, const Lanes* whitener,
                       int size, Lanes* products) {
  for_strips<kMostChannels>(size, [&](auto n, auto strip) {
    Vec* const own = strip.own_room(products, std::ptrdiff_t{columns} * n * n);
    for (std::ptrdiff_t t = 0; t < columns; ++t) {
      Row z(n);
      for (int m = 0; m < channels; ++m) {
        const Complex x = load(strip(samples), t * channels + m);
        for (int i = 0; i < n; ++i) z[i] += load(strip(whitener), i * channels + m) * x;
      }
      pack_outer_product(z, own + t * n * n);
    }
  });
}

void outer_products(const Lanes* samples, int columns, int channels, Lanes* products) {
  for_channel_strips(channels, [&](auto n, auto strip) {
    Vec* const own = strip.own_room(products, std::ptrdiff_t{columns} * n * n);
    for (std::ptrdiff_t t = 0; t < columns; ++t)
      pack_outer_product(load_row(n, strip(samples), t), own + t * n * n);
  });
}

// A lower triangular matrix with a real diagonal, times a column.
template <class Size>
[[gnu::always_inline]] inline Row<Size> lower_times(ConstStrip lower, Row<Size> column) {
  const int n = column.n;
#pragma GCC unroll 8
  for (int i = n - 1; i >= 0; --i) {
    Complex sum = column[i] * lower[2 * (i * n + i)];
#pragma GCC unroll 8
    for (int m = 0; m < i; ++m) sum.add(load(lower, i * n + m), column[m]);
    column[i] = sum;
  }
  return column;
}

void whiten_columns(Lanes* samples, int columns, int channels, const Lanes* whitener,
                    Lanes* powers) {
  constexpr float kSilentPower = 1e-9f;
  for_channel_strips(channels, [&](auto n, auto strip) {
    for (int t = 0; t < columns; ++t) {
      const auto z = lower_times(strip(whitener), load_row(n, strip(samples), t));
      store_row(strip(samples), t, z);
      strip(powers)[t] = z.squared_norm() + kSilentPower;
    }
  });
}

// One strip of Products.
template <class Size>
struct Columns {
  Size n;
  const Vec* data;
  int count;

  Columns(Size size, StripPicker strip, Products products)
      : n(size),
        data(strip.own_room(products.data, std::ptrdiff_t{products.written} * n * n) +
             std::ptrdiff_t{products.first} * n * n),
        count(products.columns) {}
  const Vec* operator[](std::ptrdiff_t t) const { return data + t * n * n; }
};

// |w z|^2 as a dot product with a column's products.
template <class Size>
class OutputPower {
 public:
  explicit OutputPower(const Row<Size>& w) : n_(w.n) {
    pack_outer_product(w, factors_);
    for (int i = 0; i < n_; ++i) {
      for (int j = i + 1; j < n_; ++j) {
        factors_[i * n_ + j] *= 2.0f;
        factors_[j * n_ + i] *= -2.0f;
      }
    }
  }

  // Rounding can take the sum below zero, hence a floor.
  Vec operator()(const Vec* column, float floor = 0) const {
    return at_least(plus(-0.0f, column), floor);
  }
  Vec plus(float constant, const Vec* column) const {
    const int entries = n_ * n_;
    Vec sum = splat(constant);
#pragma GCC unroll 16
    for (int i = 0; i < entries; ++i) sum += factors_[i] * column[i];
    return sum;
  }

 private:
  Size n_;
  Array<Vec, Size::kCapacity * Size::kCapacity> factors_;
};

// Calls body(first, count) for the items, Most at a time.
template <int Most, class Body>
[[gnu::always_inline]] inline void for_blocks(int items, Body body) {
  for (int first = 0; first < items; first += Most)
    body(first, items - first < Most ? items - first : Most);
}

// Adds `count` columns to `sums`, which is anything that takes an index.
template <class Sums, class Column, class Weight>
[[gnu::always_inline]] inline void add_columns(int entries, int count, Column column, Weight weight,
                                               Sums&& sums) {
  in_register_blocks(entries, [&](int first, auto block) {
    Vec own[block.kCapacity] = {};
    for (int i = 0; i < count; ++i) {
      const Vec factor = weight(i);
#pragma GCC unroll 24
      for (int j = 0; j < block.kCapacity; ++j) own[j] += factor * column(i)[first + j];
    }
#pragma GCC unroll 24
    for (int j = 0; j < block.kCapacity; ++j) sums[first + j] += own[j];
  });
}

// The mean over columns t of weight(t) z z^H.
template <class Size, class Weight>
Hermitian<Size> weighted_covariance(const Columns<Size>& columns, Weight weight) {
  const int entries = columns.n * columns.n;
  Hermitian<Size> mean;
  mean.n = columns.n;
  for (int i = 0; i < entries; ++i) mean.packed[i] = Vec{};
  if constexpr (Size::kCapacity * Size::kCapacity <= kSumsInRegisters) {
    add_columns(entries, columns.count, [&](int t) { return columns[t]; }, weight, mean.packed);
  } else {
    constexpr int kBlock = 16;  // columns that stay in the cache
    for_blocks<kBlock>(columns.count, [&](int first, int count) {
      Vec weights[kBlock];
      for (int t = 0; t < count; ++t) weights[t] = weight(first + t);
      add_columns(
          entries, count, [&](int t) { return columns[first + t]; },
          [&](int t) { return weights[t]; }, mean.packed);
    });
  }
  for (int i = 0; i < entries; ++i) mean.packed[i] *= 1.0f / columns.count;
  return mean;
}

// For each row i of w, calls use(i, covariance) under the weights weight(i, its power, column).
template <class Size, class Weight, class Use>
void for_output_covariances(const Columns<Size>& columns, const Matrix<Size>& w, Weight weight,
                            Use use) {
  for (int i = 0; i < w.rows; ++i) {
    const OutputPower power(w[i]);
    use(i, weighted_covariance(columns, [&](int t) { return weight(i, power, columns[t]); }));
  }
}

// Two rows fit in the registers, and so share one pass over columns that outgrow the cache.
template <class Weight, class Use>
void for_output_covariances(const Columns<FixedSize<2>>& columns, const Matrix<FixedSize<2>>& w,
                            Weight weight, Use use) {
  const OutputPower first(w[0]), second(w[1]);
  Vec sums[2][4] = {};
  // With only 16 registers, the weights of some columns come first, and then their sums.
  constexpr int kBlock = kWidth == 16 ? 1 : 32;
  for_blocks<kBlock>(columns.count, [&](int start, int count) {
    Vec weights[kBlock][2];
#pragma GCC unroll 1
    for (int t = 0; t < count; ++t) {
      const Vec a = weight(0, first, columns[start + t]), b = weight(1, second, columns[start + t]);
      weights[t][0] = a, weights[t][1] = b;
    }
#pragma GCC unroll 1
    for (int t = 0; t < count; ++t) {
#pragma GCC unroll 8
      for (int i = 0; i < 8; ++i)
        sums[i % 2][i / 2] += weights[t][i % 2] * columns[start + t][i / 2];
    }
  });
#pragma GCC unroll 2
  for (int row = 0; row < 2; ++row) {
    Hermitian<FixedSize<2>> mean;
    for (int i = 0; i < 4; ++i) mean.packed[i] = sums[row][i] * (1.0f / columns.count);
    use(row, mean);
  }
}

}  // namespace
}  // namespace mbica::detail
