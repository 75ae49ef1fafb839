// The kernels behind the sharing of ICA's outputs, against plain arithmetic on whole spectra.
#include <Eigen/Dense>

#include "bins/neighbour_rows.hpp"
#include "testing.hpp"

using namespace mbica::detail;

namespace {

constexpr int kBins = 200, kFrames = 30;

// table: (values x bins)
NeighbourRows in_tiles(const Tiling& tiling, const Eigen::ArrayXXd& table) {
  NeighbourRows rows(tiling, table.rows());
  for (int tile = 0; tile < tiling.tiles(); ++tile) {
    for (int i = 0; i < table.rows() * kLanes; ++i)
      rows[tile][i / kLanes].lane[i % kLanes] =
          table(i / kLanes, tiling.nearest_bin(tile, i % kLanes));
  }
  rows.copy_edges(table.rows());
  return rows;
}

template <class Body>
void for_each_path(Body body) {
  for (const char* name : {"baseline", "avx2", "avx512"}) {
    if (const Kernels* kernels = find_kernels(name)) {
      for (const int outputs : {2, 3, 5}) body(*kernels, outputs);
    }
  }
}

double correlation(Eigen::ArrayXd a, Eigen::ArrayXd b) {
  a -= a.mean();
  b -= b.mean();
  return a.matrix().normalized().dot(b.matrix().normalized());
}

}  // namespace

TEST_CASE("claims by timing read the right bins, across lanes and an octave up") {
  const Tiling tiling(kBins);
  for_each_path([&](const Kernels& kernels, int n) {
    const Eigen::ArrayXXd table = Eigen::ArrayXXd::Random(n * kFrames, kBins).square();
    const NeighbourRows powers = in_tiles(tiling, table);
    const auto at = [&](int bin, int output) {
      return table.col(bin).segment(output * kFrames, kFrames);
    };
    for (int bin = 4; 2 * bin + 1 < kBins; ++bin) {
      const int tiles = tiling.tiles(), tile = bin % tiles, lane = bin / tiles;
      std::vector<Lanes> claims(n * n), correlations(n * n), steadiness(n);
      kernels.claim_by_timing(powers[tile], powers.stride(), n, kFrames, claims.data(),
                              steadiness.data());
      kernels.claim_by_octave(powers[tile], powers[2 * tile % tiles], powers.stride(),
                              2 * tile >= tiles, n, kFrames, correlations.data());
      Eigen::ArrayXXd masks = Eigen::ArrayXXd::Zero(kFrames, n);
      for (const int distance : {-4, -3, -2, 2, 3, 4})
        masks += table.col(bin + distance).reshaped(kFrames, n);
      masks.colwise() /= masks.rowwise().sum().eval();
      const int i = bin % n, j = bin / n % n;
      const Eigen::ArrayXd own = at(bin, j), octave = at(2 * bin, i) + at(2 * bin + 1, i);
      CHECK(std::abs(claims[i * n + j].lane[lane] - (masks.col(i) * own).sum() / own.sum()) < 1e-3);
      CHECK(std::abs(steadiness[j].lane[lane] - std::pow(own.sqrt().mean(), 2) / own.mean()) <
            2e-3);
      CHECK(std::abs(correlations[i * n + j].lane[lane] - correlation(own.sqrt(), octave.sqrt())) <
            0.02);
    }
  });
}

TEST_CASE("claims by direction equal the plain likelihood") {
  const Tiling tiling(kBins);
  for_each_path([&](const Kernels& kernels, int n) {
    const int channels = std::min(n, kSignatureChannels);
    const Eigen::ArrayXXcd table = Eigen::ArrayXXcd::Random(channels * n, kBins);
    const NeighbourRows mixing =
        in_tiles(tiling, Eigen::ArrayXXd::Map(reinterpret_cast<const double*>(table.data()),
                                              2 * table.rows(), kBins));
    NeighbourRows directions(tiling, n * channels * channels);
    std::vector<Lanes> levels(n), misfits(n * n), determinants(n);
    for (int tile = 0; tile < tiling.tiles(); ++tile)
      kernels.unit_directions(mixing[tile], channels, n, directions[tile], levels.data());
    directions.copy_edges(directions.stride());
    const auto direction = [&](int bin, int output) -> Eigen::MatrixXcd {
      const Eigen::VectorXcd a = table.col(bin)(Eigen::seqN(output, channels, n));
      return a * a.adjoint() / a.squaredNorm();
    };
    for (int bin = 2; bin < kBins - 2; bin += 3) {
      const int tile = bin % tiling.tiles(), lane = bin / tiling.tiles(), i = bin % n, j = n - 1;
      kernels.claim_by_direction(directions[tile], directions.stride(), channels, n, misfits.data(),
                                 determinants.data());
      Eigen::MatrixXcd spread = Eigen::MatrixXcd::Zero(channels, channels);
      for (int output = 0; output < n; ++output) {
        for (const int distance : {-2, -1, 1, 2}) {
          spread += ((output == i) + 0.02 / n) * 0.4 / (distance * distance) *
                    direction(bin + distance, output);
        }
      }
      CHECK(determinants[i].lane[lane] / spread.determinant().real() ==
            doctest::Approx(1).epsilon(2e-3));
      CHECK(misfits[i * n + j].lane[lane] ==
            doctest::Approx((spread.inverse() * direction(bin, j)).trace().real()).epsilon(2e-3));
    }
  });
}
