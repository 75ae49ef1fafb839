// Second-order statistics over frames. Every method is `weighted_covariance` under its own weights.
#pragma once

#include "algebra.hpp"

namespace mbica::detail {
namespace {

// In double: close microphones make this matrix too ill-conditioned for float.
void covariance(const Lanes* samples, int columns, int channels, DoubleLanes* packed) {
  for (int i = 0; i < channels; ++i) {
    for (int j = i; j < channels; ++j) {
      double re[kLanes] = {}, im[kLanes] = {};
      for (std::ptrdiff_t t = 0; t < columns; ++t) {
        const Lanes *a = samples + 2 * (t * channels + i), *b = samples + 2 * (t * channels + j);
#pragma GCC unroll 1  // left as a loop, it is vectorised across the lanes
        for (int l = 0; l < kLanes; ++l) {
          const double a_re = a[0].lane[l], a_im = a[1].lane[l];
          re[l] += a_re * b[0].lane[l] + a_im * b[1].lane[l];
          im[l] += a_im * b[0].lane[l] - a_re * b[1].lane[l];
        }
      }
      for (int l = 0; l < kLanes; ++l) {
        packed[j * channels + i].lane[l] = im[l] / columns;
        packed[i * channels + j].lane[l] = re[l] / columns;
      }
    }
  }
}

template <class Size, class Packed>
[[gnu::always_inline]] inline void pack_outer_product(const Row<Size>& z, Packed&& packed) {
  for (int i = 0; i < z.n; ++i) {
    packed[i * z.n + i] = norm(z[i]);
    for (int j = i + 1; j < z.n; ++j) {
      const Complex product = z[i] * conj(z[j]);
      packed[i * z.n + j] = product.re;
      packed[j * z.n + i] = product.im;
    }
  }
}

void whitened_products(const Lanes* samples, int columns, int channels, const Lanes* whitener,
                       int size, Lanes* products) {
  for_strips<kMostChannels>(size, [&](auto n, auto strip) {
    for (std::ptrdiff_t t = 0; t < columns; ++t) {
      Row z(n);
      for (int m = 0; m < channels; ++m) {
        const Complex x = load(strip(samples), t * channels + m);
        for (int i = 0; i < n; ++i) z[i] += load(strip(whitener), i * channels + m) * x;
      }
      pack_outer_product(z, strip(products) + t * n * n);
    }
  });
}

void outer_products(const Lanes* samples, int columns, int channels, Lanes* products) {
  for_strips(channels, [&](auto n, auto strip) {
    for (std::ptrdiff_t t = 0; t < columns; ++t)
      pack_outer_product(load_row(n, strip(samples), t), strip(products) + t * n * n);
  });
}

// A lower triangular matrix times a column.
template <class Size>
[[gnu::always_inline]] inline Row<Size> lower_times(ConstStrip lower, Row<Size> column) {
  for (int i = column.n - 1; i >= 0; --i) {
    Complex sum{};
    for (int m = 0; m <= i; ++m) sum.add(load(lower, i * column.n + m), column[m]);
    column[i] = sum;
  }
  return column;
}

void whiten_columns(Lanes* samples, int columns, int channels, const Lanes* whitener,
                    Lanes* powers) {
  constexpr float kSilentPower = 1e-9f;
  for_strips(channels, [&](auto n, auto strip) {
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
  ConstStrip data;
  int count;

  Columns(Size size, StripPicker strip, Products products)
      : n(size), data(strip(products.data)), count(products.columns) {}
  ConstStrip operator[](std::ptrdiff_t t) const { return data + t * n * n; }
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
  Vec operator()(ConstStrip column, float floor = 0) const {
    return at_least(plus(-0.0f, column), floor);
  }
  Vec plus(float constant, ConstStrip column) const {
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

// The mean over columns t of weight(t) z z^H.
template <class Size, class Weight>
Hermitian<Size> weighted_covariance(const Columns<Size>& columns, Weight weight) {
  const int entries = columns.n * columns.n;
  Array<Vec, Size::kCapacity * Size::kCapacity> sums;
  for (int i = 0; i < entries; ++i) sums[i] = Vec{};
  for (int t = 0; t < columns.count; ++t) {
    const Vec factor = weight(t);
#pragma GCC unroll 16
    for (int i = 0; i < entries; ++i) sums[i] += factor * columns[t][i];
  }
  Hermitian<Size> mean;
  mean.n = columns.n;
  for (int i = 0; i < entries; ++i) mean.packed[i] = sums[i] * (1.0f / columns.count);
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
  for (int t = 0; t < columns.count; ++t) {
    const Vec a = weight(0, first, columns[t]), b = weight(1, second, columns[t]);
#pragma GCC unroll 4
    for (int i = 0; i < 4; ++i) sums[0][i] += a * columns[t][i], sums[1][i] += b * columns[t][i];
  }
#pragma GCC unroll 2
  for (int row = 0; row < 2; ++row) {
    Hermitian<FixedSize<2>> mean;
    for (int i = 0; i < 4; ++i) mean.packed[i] = sums[row][i] * (1.0f / columns.count);
    use(row, mean);
  }
}

}  // namespace
}  // namespace mbica::detail
