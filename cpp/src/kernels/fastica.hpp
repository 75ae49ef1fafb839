// Symmetric complex FastICA with the contrast sqrt(0.1 + |y|^2).
#pragma once

#include "moments.hpp"

namespace mbica::detail {
namespace {

// E[g y z^H] - E[g + u g'] w, without the factor of a half that both terms share.
template <class Size>
Row<Size> fastica_step(const Columns<Size>& columns, const Row<Size>& w) {
  constexpr float kSmoothing = 0.1f;
  const OutputPower power(w);
  Vec slope{};
  Row<Size> step = w * weighted_covariance(columns, [&](int t) {
                     const Vec g = rsqrt(kSmoothing + power(columns[t]));
                     slope += g * (1.0f + kSmoothing * g * g);  // 2 (g + u g')
                     return g;
                   });
  step.add(w, {slope * (-0.5f / columns.count), Vec{}});
  return step;
}

void fastica(Products products, Lanes* demixing) {
  constexpr int kMostRounds = 50;
  constexpr float kSettledOverlap = 1 - 1e-6f;
  for_strips(products.size, [&](auto n, auto strip) {
    const Columns columns(n, strip, products);
    Matrix w(n, n, strip(demixing));
    make_unitary(w);
    Mask moving = ~Mask{};
    for (int round = 0; round < kMostRounds && any(moving); ++round) {
      auto next = w;
      for (int i = 0; i < n; ++i) next[i] = fastica_step(columns, w[i]);
      make_unitary(next);
      Mask moved{};
      for (int i = 0; i < n; ++i) {
        moved |= norm(next[i].dot(w[i])) <= kSettledOverlap * kSettledOverlap;
        // A settled bin stays put, so that its result does not depend on the other lanes.
        for (int j = 0; j < n; ++j) w[i][j] = select(moving, next[i][j], w[i][j]);
      }
      moving &= moved;
    }
    w.store_to(strip(demixing));
  });
}

}  // namespace
}  // namespace mbica::detail
