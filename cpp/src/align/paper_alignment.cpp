#include "align/paper_alignment.hpp"

#include <utility>

namespace mbica::detail {
namespace {

constexpr int kMostAligningRounds = 20;  // all bins move at once, which can cycle for ever
constexpr int kBinsPerJob = 256;
constexpr int kAdjacentBins = 3;

// A bin's comparisons: with each of the adjacent bins above it, then these.
constexpr int kDouble = kAdjacentBins, kHalf = kDouble + 1, kLinks = kHalf + 1;

}  // namespace

void cluster_coarsely(const Kernels& kernels, const Profiles& ratios, std::vector<Order>& orders,
                      Workers& workers) {
  const int n = ratios.sources(), bins = static_cast<int>(orders.size());
  Profiles centroids(kernels, 1, n, ratios.capacity());
  Eigen::ArrayXXf sums = Eigen::ArrayXXf::Zero(ratios.capacity(), n);
  std::vector<Order> before;
  for (int round = 0; round < kMostAligningRounds && orders != before; ++round) {
    workers.run({n, [&](int source, int) {
                   auto sum = sums.col(source);
                   for (int k = 0; k < bins; ++k) {
                     if (round == 0) {
                       sum += ratios(k, orders[k][source]);
                     } else if (orders[k][source] != before[k][source]) {
                       sum += ratios(k, orders[k][source]) - ratios(k, before[k][source]);
                     }
                   }
                   centroids(0, source) = sum.matrix().normalized().array();
                 }});
    before = orders;
    workers.run(in_batches(bins, kBinsPerJob, [&](int k, int) {
      Scores scores;
      centroids.compare(0, ratios, k, scores.data());
      orders[k] = best_order(scores.data(), n);
    }));
  }
}

void correct_locally(const Profiles& ratios, std::vector<Order>& orders, Workers& workers) {
  const int n = ratios.sources(), bins = static_cast<int>(orders.size());
  // Reordering a bin only reorders its dot products, so the frames are read once.
  Rows<float> dots(static_cast<std::size_t>(bins) * kLinks, n * n);
  workers.run(in_batches(bins, kBinsPerJob, [&](int k, int) {
    for (int d = 1; d <= kAdjacentBins && k + d < bins; ++d) {
      ratios.compare(k, ratios, k + d, dots[k * kLinks + d - 1]);
    }
    if (2 * k < bins) ratios.compare(k, ratios, 2 * k, dots[k * kLinks + kDouble]);
    ratios.compare(k / 2, ratios, k, dots[k * kLinks + kHalf]);
  }));

  // Only a bin whose neighbours have just moved can want to move.
  std::vector<char> unsettled(bins, true);
  for (int round = 0; round < kMostAligningRounds; ++round) {
    workers.checkpoint(0);
    const std::vector<Order> before = orders;
    for (int k = 0; k < bins; ++k) {
      if (!std::exchange(unsettled[k], false)) continue;
      Scores scores;
      std::fill_n(scores.begin(), n * n, 0.0f);
      const auto add = [&](int other, int owner, int link) {
        if (other < 0 || other >= bins || other == k) return;
        add_link(dots[owner * kLinks + link], other > k, before[other], 1, n, scores.data());
      };
      for (int d = 1; d <= kAdjacentBins; ++d) {
        add(k + d, k, d - 1);
        add(k - d, k - d, d - 1);
      }
      add(2 * k, k, kDouble);
      add(k / 2, k, kHalf);
      orders[k] = best_order(scores.data(), n);
    }
    if (orders == before) break;
    for (int k = 0; k < bins; ++k) {
      if (orders[k] == before[k]) continue;
      for (const int other : {k - 3, k - 2, k - 1, k + 1, k + 2, k + 3, k / 2, 2 * k, 2 * k + 1}) {
        if (0 <= other && other < bins) unsettled[other] = true;
      }
    }
  }
}

}  // namespace mbica::detail
