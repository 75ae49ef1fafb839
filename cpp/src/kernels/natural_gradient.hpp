// The scaled natural gradient: W <- (1 + mu) c W - mu c^2 G W, with G = E[(y / |y|) y^H].
#pragma once

#include "moments.hpp"

namespace mbica::detail {
namespace {

void natural_gradient(Products products, Lanes* demixing) {
  constexpr int kRounds = 20;
  constexpr float kRate = 0.35f;
  constexpr float kLeastPower = 1e-6f;  // what float products resolve, against a mean near one
  for_strips(products.size, [&](auto n, auto strip) {
    const Columns columns(n, strip, products);
    Matrix w(n, n, strip(demixing));
    for (int round = 0; round < kRounds; ++round) {
      auto g = w;
      Vec total{};
      for_output_covariances(
          columns, w,
          [&](int, const auto& power, const Vec* column) {
            return rough_rsqrt(power(column, kLeastPower));
          },
          [&](int i, const auto& covariance) {
            const auto weighted = w[i] * covariance;
            for (int j = 0; j < n; ++j) {
              g[i][j] = weighted.dot(w[j]);
              total += sqrt(norm(g[i][j]));
            }
          });
      const Vec c =
          total > kRounding ? static_cast<float>(n) / total : splat(1);  // 1: an empty bin
      const auto before = w;
      for (int i = 0; i < n; ++i) {
        w[i].scale((1 + kRate) * c);
        for (int j = 0; j < n; ++j) w[i].add(before[j], g[i][j] * (-kRate * c * c));
      }
    }
    w.store_to(strip(demixing));
  });
}

}  // namespace
}  // namespace mbica::detail
