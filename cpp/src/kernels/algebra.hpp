// Small complex matrices, one in each lane. No branch depends on the data, so nothing pivots.
#pragma once

#include "vector.hpp"

namespace mbica::detail {
namespace {

struct Complex {
  Vec re, im;

  // Adds a times b, in four fused steps.
  void add(Complex a, Complex b) {
    re = re + a.re * b.re - a.im * b.im;
    im = im + a.re * b.im + a.im * b.re;
  }
};

inline Complex operator+(Complex a, Complex b) { return {a.re + b.re, a.im + b.im}; }
inline Complex operator-(Complex a, Complex b) { return {a.re - b.re, a.im - b.im}; }
inline Complex operator-(Complex a) { return {-a.re, -a.im}; }
inline Complex operator*(Complex a, Vec b) { return {a.re * b, a.im * b}; }
inline Complex operator*(Complex a, Complex b) {
  return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
}
inline void operator+=(Complex& a, Complex b) { a = a + b; }
inline void operator-=(Complex& a, Complex b) { a = a - b; }
inline Complex conj(Complex a) { return {a.re, -a.im}; }
inline Vec norm(Complex a) { return a.re * a.re + a.im * a.im; }
inline Complex select(Mask mask, Complex a, Complex b) {
  return {mask ? a.re : b.re, mask ? a.im : b.im};
}

template <class AnyStrip>
Complex load(AnyStrip strip, std::ptrdiff_t i) {
  return {strip[2 * i], strip[2 * i + 1]};
}

inline void store(Strip strip, std::ptrdiff_t i, Complex value) {
  strip[2 * i] = value.re;
  strip[2 * i + 1] = value.im;
}

template <class Size>
struct Row {
  Size n;
  Complex at[Size::kCapacity];

  explicit Row(Size size) : n(size) {
    for (int i = 0; i < n; ++i) at[i] = Complex{};
  }
  Row() = default;
  Complex& operator[](int i) { return at[i]; }
  const Complex& operator[](int i) const { return at[i]; }

  void add(const Row& other, Complex factor) {
    for (int i = 0; i < n; ++i) at[i] += other[i] * factor;
  }
  void scale(Vec factor) {
    for (int i = 0; i < n; ++i) at[i] = at[i] * factor;
  }
  // This row times the other's conjugate transpose.
  Complex dot(const Row& other) const {
    Complex sum{};
    for (int i = 0; i < n; ++i) sum += at[i] * conj(other[i]);
    return sum;
  }
  Vec squared_norm() const {
    Vec sum{};
    for (int i = 0; i < n; ++i) sum += norm(at[i]);
    return sum;
  }
  void normalise() { scale(rsqrt(max(squared_norm(), kLeastRadicand))); }
};

template <class Size>
Row<Size> conjugate(Row<Size> row) {
  for (int i = 0; i < row.n; ++i) row[i] = conj(row[i]);
  return row;
}

template <class Size, class AnyStrip>
Row<Size> load_row(Size n, AnyStrip matrix, int row) {
  Row<Size> result(n);
  for (int j = 0; j < n; ++j) result[j] = load(matrix, row * n + j);
  return result;
}

template <class Size>
void store_row(Strip matrix, int row, const Row<Size>& values) {
  for (int j = 0; j < values.n; ++j) store(matrix, row * values.n + j, values[j]);
}

template <class Size>
struct Matrix {
  int rows;
  Array<Row<Size>, Size::kCapacity> at;

  template <class AnyStrip>
  Matrix(Size n, int row_count, AnyStrip strip) : rows(row_count) {
    for (int i = 0; i < rows; ++i) at[i] = load_row(n, strip, i);
  }
  Row<Size>& operator[](int i) { return at[i]; }
  const Row<Size>& operator[](int i) const { return at[i]; }

  void store_to(Strip strip) const {
    for (int i = 0; i < rows; ++i) store_row(strip, i, at[i]);
  }
};

// Row `row` of the pseudo-inverse's conjugate transpose: what Gram-Schmidt leaves of that row
// once the others are taken out, over its squared length.
template <class Size>
Row<Size> dual_row(Matrix<Size> w, int row) {
  for (int i = 0; i < w.rows; ++i) {
    if (i == row) continue;
    w[i].normalise();
    for (int j = 0; j < w.rows; ++j) {
      if (j > i || j == row) w[j].add(w[i], -w[j].dot(w[i]));
    }
  }
  w[row].scale(1.0f / max(w[row].squared_norm(), kLeastDivisor));
  return w[row];
}

// Replaces w by the nearest unitary matrix.
template <class Size>
void make_unitary(Matrix<Size>& w) {
  constexpr int kNewtonRounds = 6;  // with scaling, enough for a condition number of 1e7
  for (int round = 0; round < kNewtonRounds; ++round) {
    Matrix<Size> dual = w;
    Vec own = splat(kTiny), dual_size = splat(kTiny);
    for (int i = 0; i < w.rows; ++i) {
      dual[i] = dual_row(w, i);
      own += w[i].squared_norm();
      dual_size += dual[i].squared_norm();
    }
    const Vec balance = sqrt(sqrt(dual_size) * rsqrt(own));
    for (int i = 0; i < w.rows; ++i) {
      w[i].scale(0.5f * balance);
      w[i].add(dual[i], {0.5f / balance, Vec{}});
    }
  }
}

inline void make_unitary(Matrix<FixedSize<2>>& w) {
  const Complex a = w[0][0], b = w[0][1], c = w[1][0], d = w[1][1];
  Complex phase = a * d - b * c;
  phase = select(norm(phase) > kLeastRadicand, phase * rsqrt(max(norm(phase), kLeastRadicand)),
                 {splat(1), Vec{}});
  w[0][0] = a + phase * conj(d);
  w[0][1] = b - phase * conj(c);
  w[1][0] = c - phase * conj(b);
  w[1][1] = d + phase * conj(a);
  w[0].normalise();
  w[1].normalise();
}

// A Hermitian matrix, packed like Products.
template <class Size>
struct Hermitian {
  Size n;
  Array<Vec, Size::kCapacity * Size::kCapacity> packed;

  Complex operator()(int i, int j) const {
    if (i == j) return {packed[i * n + i], Vec{}};
    if (i < j) return {packed[i * n + j], packed[j * n + i]};
    return {packed[j * n + i], -packed[i * n + j]};
  }
  // For i <= j.
  void set(int i, int j, Complex value) {
    packed[j * n + i] = value.im;
    packed[i * n + j] = value.re;
  }
  Vec trace() const {
    Vec sum{};
    for (int i = 0; i < n; ++i) sum += packed[i * n + i];
    return sum;
  }
};

template <class Size, class Packed>
Hermitian<Size> load_hermitian(Size n, const Packed& packed) {
  Hermitian<Size> matrix;
  matrix.n = n;
  for (int i = 0; i < n * n; ++i) matrix.packed[i] = packed[i];
  return matrix;
}

template <class Size>
[[gnu::always_inline]] inline Row<Size> operator*(const Row<Size>& row,
                                                  const Hermitian<Size>& matrix) {
  Row<Size> result(row.n);
  for (int i = 0; i < row.n; ++i) {
    for (int j = 0; j < row.n; ++j) result[j] += row[i] * matrix(i, j);
  }
  return result;
}

// Each column becomes inverse(matrix) * column, by way of U^H D U, which overwrites the matrix. The
// pivots are floored, so a singular matrix does no harm. Several take turns, so that none waits.
template <int Most = 1, class Size>
void solve_in_place(Hermitian<Size>* matrices, Row<Size>* columns, int count = Most) {
  const int n = columns->n;
  Vec least_pivots[Most];
  for (int g = 0; g < count; ++g) least_pivots[g] = kEpsilon * matrices[g].trace() + kLeastEnergy;
  for (int i = 0; i < n; ++i) {
    for (int g = 0; g < count; ++g) {
      Hermitian<Size>& matrix = matrices[g];
      Row<Size>& column = columns[g];
      Complex scaled[Size::kCapacity], own = column[i];  // minus column i of U, conjugated
      Vec pivot = matrix.packed[i * n + i];
      for (int k = 0; k < i; ++k) {
        scaled[k] = -conj(matrix(k, i)) * matrix.packed[k * n + k];
        pivot = pivot + scaled[k].re * matrix(k, i).re - scaled[k].im * matrix(k, i).im;
        own.add(scaled[k], column[k]);
      }
      matrix.packed[i * n + i] = 1.0f / max(pivot, least_pivots[g]);
      column[i] = own;
      for (int j = i + 1; j < n; ++j) {
        Complex rest = matrix(i, j);
        for (int k = 0; k < i; ++k) rest.add(scaled[k], matrix(k, j));
        matrix.set(i, j, rest);
      }
    }
  }
  for (int g = 0; g < count; ++g) {
    for (int i = n - 1; i >= 0; --i) {
      Complex own = columns[g][i];
      for (int k = n - 1; k > i; --k) own.add(-matrices[g](i, k), columns[g][k]);
      columns[g][i] = own * matrices[g].packed[i * n + i];
    }
  }
}

// Also gives the determinant. A pivot is floored, as in `solve_in_place`.
template <class Size>
void invert_in_place(Hermitian<Size>& swept, Vec& determinant) {
  const int n = swept.n;
  const Vec least_pivot = kEpsilon * swept.trace() + kTiny;
  // The sweep operator keeps it Hermitian, and ends at minus the inverse.
  determinant = splat(1);
#pragma GCC unroll 8
  for (int p = 0; p < n; ++p) {
    const Vec pivot = max(swept.packed[p * n + p], least_pivot), scale = 1.0f / pivot;
    determinant *= pivot;
    // Downwards, so that an entry of the pivot's column is scaled only after its last use.
#pragma GCC unroll 8
    for (int i = n - 1; i >= 0; --i) {
      if (i == p) continue;
      const Complex own = swept(i, p), scaled = own * scale;
      swept.packed[i * n + i] -= scaled.re * own.re + scaled.im * own.im;
#pragma GCC unroll 8
      for (int j = 0; j < i; ++j) {
        if (j == p) continue;
        Complex entry = swept(j, i);
        entry.add(swept(j, p), -conj(scaled));
        swept.set(j, i, entry);
      }
      i < p ? swept.set(i, p, scaled) : swept.set(p, i, conj(scaled));
    }
    swept.packed[p * n + p] = -scale;
  }
  for (int i = 0; i < n * n; ++i) swept.packed[i] = -swept.packed[i];
}

[[gnu::always_inline]] inline void invert_in_place(Hermitian<FixedSize<2>>& matrix,
                                                   Vec& determinant) {
  const Vec least_pivot = kEpsilon * matrix.trace() + kTiny,
            first = max(matrix.packed[0], least_pivot), second = max(matrix.packed[3], least_pivot);
  determinant = max(first * second - norm(matrix(0, 1)), first * least_pivot + kLeastDivisor);
  const Vec scale = 1.0f / determinant;
  matrix.packed = {
      {second * scale, matrix.packed[1] * -scale, matrix.packed[2] * -scale, first * scale}};
}

// The trace of the product of two Hermitian matrices, packed in anything that takes an index.
template <class Size, class A, class B>
[[gnu::always_inline]] inline Vec trace_of_product(Size size, const A& a, const B& b) {
  const int n = size;
  Vec diagonal = a[0] * b[0], others[2] = {};  // two sums, so that neither waits for its last term
  for (int i = n + 1; i < n * n; i += n + 1) {
    diagonal += a[i] * b[i];
    // Between two entries of the diagonal lie n others.
#pragma GCC unroll 8
    for (int j = 0; j < Size::kCapacity; ++j) {
      if (j < n) others[j % 2] += a[i - n + j] * b[i - n + j];
    }
  }
  return diagonal + 2.0f * (others[0] + others[1]);
}

void multiply(const Lanes* left, const Lanes* right, int rows, int inner, int columns,
              Lanes* product) {
  for_strips([&](auto strip) {
    for (int i = 0; i < rows; ++i) {
      for (int j = 0; j < columns; ++j) {
        Complex sum{};
        for (int k = 0; k < inner; ++k) {
          sum += load(strip(left), i * inner + k) * load(strip(right), k * columns + j);
        }
        store(strip(product), i * columns + j, sum);
      }
    }
  });
}

void normalise_rows(int rows, int size, Lanes* matrix) {
  for_strips([&](auto strip) {
    for (int i = 0; i < rows; ++i) {
      auto row = load_row(AnySize<kMostChannels>{size}, strip(matrix), i);
      row.normalise();
      store_row(strip(matrix), i, row);
    }
  });
}

// The product of what Gram-Schmidt leaves of each row's squared length.
void squared_determinant(const Lanes* matrix, int size, Lanes* result) {
  for_strips(size, [&](auto n, auto strip) {
    Matrix w(n, n, strip(matrix));
    Vec product = splat(1);
    for (int i = 0; i < n; ++i) {
      product *= w[i].squared_norm();
      w[i].normalise();
      for (int j = i + 1; j < n; ++j) w[j].add(w[i], -w[j].dot(w[i]));
    }
    strip(result)[0] = product;
  });
}

void invert(const Lanes* matrix, int size, Lanes* inverse) {
  for_strips(size, [&](auto n, auto strip) {
    const Matrix w(n, n, strip(matrix));
    for (int j = 0; j < n; ++j) {
      const auto column = dual_row(w, j);
      for (int i = 0; i < n; ++i) store(strip(inverse), i * n + j, conj(column[i]));
    }
  });
}

}  // namespace
}  // namespace mbica::detail
