#include "methods/level_fits.hpp"

#include "dsp/lanes.hpp"

namespace mbica::detail {
namespace {

constexpr float kMostAlike = 0.8f;  // of the two that differ most, as a cosine
constexpr int kTilesLookedAt = 8;
constexpr float kLeastFit = 1e-3f;

// ([frame][lane] x channels), each row of unit length.
Eigen::MatrixXf amplitudes_in(const BinMatrices& bins, const Rows<Lanes>& products, int tile) {
  const int frames = bins.shape.frames, channels = bins.shape.channels;
  std::vector<Lanes> lanes(channels * frames);
  bins.kernels.add_powers({products[tile], frames, channels}, channels, bins.colouring(tile),
                          lanes.data());
  const auto powers = Eigen::ArrayXXf::Map(lanes[0].lane, frames * kLanes, channels).max(1e-20f);
  return (powers.colwise() / powers.rowwise().sum().eval()).sqrt();
}

}  // namespace

Rows<Lanes> fit_levels(const BinMatrices& bins, const Rows<Lanes>& products,
                       const Eigen::ArrayXXf& sure, Workers& workers) {
  const int tiles = bins.tiling.tiles(), frames = bins.shape.frames;
  Eigen::MatrixXf by_frame = Eigen::MatrixXf::Zero(frames, bins.shape.channels);
  for (int tile = 0; tile < tiles; tile += ceil_div(tiles, kTilesLookedAt)) {
    const Eigen::MatrixXf amplitudes = amplitudes_in(bins, products, tile);
    by_frame.reshaped() +=
        amplitudes.reshaped(kLanes, by_frame.size()).colwise().squaredNorm().transpose();
  }
  const Eigen::MatrixXf profiles =
      (by_frame.transpose() * sure.matrix()).cwiseSqrt().colwise().normalized();
  if ((profiles.transpose() * profiles).minCoeff() > kMostAlike) return {};

  Rows<Lanes> fits(tiles, sure.size());
  workers.run({tiles, [&](int tile, int) {
                 auto own = Eigen::ArrayXXf::Map(fits[tile]->lane, frames * kLanes, sure.cols());
                 own = amplitudes_in(bins, products, tile).lazyProduct(profiles);
                 own.colwise() /= own.rowwise().maxCoeff().eval();
                 // The 16th power turns a cosine of 0.8 into a thirtieth.
                 own = own.max(0.1f).square().square().square().square() + kLeastFit;
               }});
  return fits;
}

}  // namespace mbica::detail
