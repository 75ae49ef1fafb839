#include <algorithm>
#include <random>

#include "align/band_alignment.hpp"
#include "align/paper_alignment.hpp"
#include "testing.hpp"

namespace {

using namespace mbica::detail;

constexpr int kBins = 300, kFrames = 64;

// Noisy copies of one profile per source, in a known wrong order in each run of bins.
struct Shuffled {
  int sources;
  Tiling tiling{kBins};
  std::vector<Order> held;  // held[bin][output] is the source there
  std::vector<std::vector<Lanes>> tiles;

  Shuffled(int source_count, int run_bins) : sources(source_count) {
    std::mt19937 random(5);
    std::normal_distribution<float> normal(0, 0.1f);
    std::vector<float> profiles(sources * kFrames);
    for (float& value : profiles) value = normal(random);
    tiles.assign(tiling.tiles(), std::vector<Lanes>(sources * kFrames));
    Order order = kUnchanged;
    for (int k = 0; k < kBins; ++k) {
      if (k % run_bins == 0) std::shuffle(order.begin(), order.begin() + sources, random);
      held.push_back(order);
      for (int i = 0; i < sources * kFrames; ++i) {
        tiles[k % tiling.tiles()][i].lane[k / tiling.tiles()] =
            profiles[order[i / kFrames] * kFrames + i % kFrames] + 0.7f * normal(random);
      }
    }
  }

  bool is_undone_by(const Order* orders) const {
    for (int k = 1; k < kBins; ++k) {
      if (compose(held[k], orders[k]) != compose(held[0], orders[0])) return false;
    }
    return true;
  }
};

}  // namespace

TEST_CASE("best order matches trying every order") {
  std::mt19937 random(3);
  std::normal_distribution<float> normal;
  for (int trial = 0; trial < 100; ++trial) {
    const int n = 2 + trial % 5;
    Scores scores;
    for (float& score : scores) score = normal(random);
    const auto total = [&](const auto& order) {
      float sum = 0;
      for (int i = 0; i < n; ++i) sum += scores[i * n + order[i]];
      return sum;
    };
    std::vector<int> order(kUnchanged.begin(), kUnchanged.begin() + n), best = order;
    while (std::next_permutation(order.begin(), order.end())) {
      if (total(order) > total(best)) best = order;
    }
    CHECK(std::equal(best.begin(), best.end(), best_order(scores.data(), n).begin()));
  }
}

TEST_CASE("the papers alignment restores shuffled bins") {
  for (const int sources : {2, 3, 6}) {
    const Shuffled shuffled(sources, 1);
    Profiles ratios(choose_kernels(), kBins, sources, kFrames);
    for (int tile = 0; tile < shuffled.tiling.tiles(); ++tile) {
      ratios.write_tile(shuffled.tiling, tile, shuffled.tiles[tile].data(), kFrames, 0, kFrames);
    }
    Workers workers({}, 0);
    std::vector<Order> orders(kBins, kUnchanged);
    CHECK(!shuffled.is_undone_by(orders.data()));
    cluster_coarsely(choose_kernels(), ratios, orders, workers);
    CHECK(shuffled.is_undone_by(orders.data()));

    for (const int k : {0, 100, kBins - 1}) std::swap(orders[k][0], orders[k][1]);
    correct_locally(ratios, orders, workers);
    CHECK(shuffled.is_undone_by(orders.data()));
  }
}

TEST_CASE("band alignment restores shuffled bins and bands") {
  for (const int sources : {2, 4, 8}) {
    for (const int run_bins : {1, 37}) {
      const Shuffled shuffled(sources, run_bins);
      BandAlignment alignment(choose_kernels(), kBins, sources, kFrames, 10, {}, 1);
      const std::vector<Lanes> no_signatures(sources * kLanes);
      for (int tile = 0; tile < shuffled.tiling.tiles(); ++tile) {
        alignment.describe(shuffled.tiling, tile, shuffled.tiles[tile].data(), kFrames,
                           no_signatures.data());
      }
      std::vector<Step> steps;
      alignment.append_steps(steps);
      Workers({}, 0).run(steps);
      CHECK(shuffled.is_undone_by(alignment.orders()));
    }
  }
}

TEST_CASE("gathering follows equation 5 up to the edges") {
  constexpr int kFewBins = 37, kFewFrames = 5;
  std::vector<std::complex<float>> data;
  for (int i = 0; i < kFewFrames * kFewBins; ++i) data.emplace_back(i % kFewBins, i / kFewBins);
  const auto spectra = mbica::Spectra::interleaved(data.data(), kFewFrames, kFewBins, 1);
  const Tiling tiling(kFewBins);
  const Selection selection = select_bins(1, 2);
  const int offsets[] = {0, 0, 0, 0, 0, -1, -1, -1, 1, 1, 1},
            frames[] = {0, 1, 2, 3, 4, 0, 2, 4, 0, 2, 4};
  CHECK(count_columns(selection, kFewFrames) == 11);
  for (int k = 0; k < kFewBins; ++k) {
    Lanes columns[22];
    gather(choose_kernels(), spectra, selection, tiling, k % tiling.tiles(), columns);
    for (int c = 0; c < 11; ++c) {
      CHECK(columns[2 * c].lane[k / tiling.tiles()] == std::clamp(k + offsets[c], 0, kFewBins - 1));
      CHECK(columns[2 * c + 1].lane[k / tiling.tiles()] == frames[c]);
    }
  }
}
