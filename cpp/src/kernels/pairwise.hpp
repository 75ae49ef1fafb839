// The default method's update, pairwise projection, under its two source models.
#pragma once

#include "moments.hpp"

namespace mbica::detail {
namespace {

// A weighted covariance as two outputs see it, at unit trace.
struct PairCovariance {
  Vec first, second;
  Complex cross;

  template <class Size>
  PairCovariance(const Row<Size>& a, const Row<Size>& b, const Hermitian<Size>& covariance) {
    const auto weighted = a * covariance;
    const Vec loading = kRounding * covariance.trace() + kTiny;
    first = weighted.dot(a).re + loading;
    second = (b * covariance).dot(b).re + loading;
    const Vec scale = 1.0f / (first + second);
    first *= scale;
    second *= scale;
    cross = weighted.dot(b) * scale;
  }
};

// Recombines two rows so that they diagonalise both sources' covariances: the generalised
// eigenvectors of a 2x2 pencil. Each source takes the one that its own weights make smaller.
// With Y = [a; b], P = Y V_a Y^H and Q = Y V_b Y^H, the new rows are h^H Y for the two solutions of
//   P h = lambda Q h, that is, adj(Q) P h = mu h.
// For adj(Q) P = [[s - g, upper], [lower, s + g]] and r = sqrt(g^2 + upper lower), those are
//   h = (g + r, -lower) for mu = s - r, and h = (upper, g + r) for mu = s + r.
// The sign of r follows g's, so that the
// pivot g + r never cancels.
template <class Size>
void project_pair(Row<Size>& a, Row<Size>& b, const Hermitian<Size>& covariance_a,
                  const Hermitian<Size>& covariance_b) {
  const PairCovariance p(a, b, covariance_a), q(a, b, covariance_b);
  // adj(Q) P has these off-diagonal entries, and this half difference on its diagonal.
  const Complex upper = p.cross * q.second - q.cross * p.second;
  const Complex lower = conj(p.cross * q.first - q.cross * p.first);
  const Complex half_gap = {0.5f * (q.first * p.second - q.second * p.first),
                            (q.cross * conj(p.cross)).im};
  // The offset leaves the rows alone where the covariances are alike and any pair would do.
  const Vec root = sqrt(max((half_gap * half_gap + upper * lower).re, 0.0f)) + kEpsilon;
  const Mask exchanged = half_gap.re < 0;
  const Complex pivot = half_gap + Complex{exchanged ? -root : root, Vec{}};
  for (int m = 0; m < a.n; ++m) {
    const Complex u = conj(pivot) * a[m] - conj(lower) * b[m];
    const Complex v = conj(upper) * a[m] + conj(pivot) * b[m];
    a[m] = select(exchanged, v, u);
    b[m] = select(exchanged, u, v);
  }
  a.normalise();
  b.normalise();
}

// covariance_of(source, its row) gives that source's weighted covariance.
template <class Size, class CovarianceOf>
void project_pairs(Size n, Strip demixing, CovarianceOf covariance_of) {
  Matrix w(n, n, demixing);
  Hermitian<Size> covariances[Size::kCapacity];
  for (int i = 0; i < n; ++i) covariances[i] = covariance_of(i, w[i]);
  for (int i = 0; i < n; ++i) {
    for (int j = i + 1; j < n; ++j) project_pair(w[i], w[j], covariances[i], covariances[j]);
  }
  w.store_to(demixing);
}

// Each bin on its own: a source is Laplacian.
void laplace_round(Products products, Lanes* demixing) {
  constexpr float kSmoothing = 0.01f;
  for_strips(products.size, [&](auto n, auto strip) {
    const Columns columns(n, strip, products);
    project_pairs(n, strip(demixing), [&](int, const auto& row) {
      const OutputPower power(row);
      return weighted_covariance(
          columns, [&](int t) { return rough_rsqrt(kSmoothing + power(columns[t])); });
    });
  });
}

// Bins together: a source is Gaussian, with the variance that the bins around show in that frame.
void pool_powers(const Lanes* powers, std::ptrdiff_t stride, int tiles, int count, Lanes* weights) {
  constexpr float kDecay = 0.8f;  // in weight, from one bin to the next
  constexpr float kFloor = 5e-3f;
  with_size<kPooledTiles>(tiles, [&](auto size) {
    const int n = size;
    for (int t = 0; t < count; ++t) {
      for_strips([&](auto strip) {
        Vec rows[size.kCapacity + 2 * kNeighbours];
        for (int i = 0; i < n + 2 * kNeighbours; ++i)
          rows[i] = strip(powers)[t + (i - kNeighbours) * stride];
#pragma GCC unroll 4
        for (int i = 0; i < n; ++i) {
          const Vec* own = rows + i + kNeighbours;
          Vec variance = kFloor + *own;
          float weight = 1;
#pragma GCC unroll 16
          for (int distance = 1; distance <= kNeighbours; ++distance) {
            weight *= kDecay;
            variance += weight * (own[-distance] + own[distance]);
          }
          strip(weights)[t + i * stride] = 1.0f / variance;
        }
      });
    }
  });
}

void refine(Products products, const Lanes* weights, Lanes* demixing) {
  for_strips(products.size, [&](auto n, auto strip) {
    const Columns columns(n, strip, products);
    project_pairs(n, strip(demixing), [&](int source, const auto&) {
      const ConstStrip own = strip(weights) + std::ptrdiff_t{source} * columns.count;
      return weighted_covariance(columns, [&](int t) { return own[t]; });
    });
  });
}

}  // namespace
}  // namespace mbica::detail
