#include "methods/level_fits.hpp"

namespace mbica::detail {
namespace {

constexpr float kMostAlike = 0.8f;  // of the two that differ most, as a cosine
constexpr int kBandsLookedAt = 8;
constexpr float kLeastFit = 1e-3f;

// Each channel's share of a point's power.
void find_shares(const BandedFrames& frames, int band, int frame, LaneArray* shares) {
  LaneArray total = LaneArray::Zero();
  for (int m = 0; m < frames.channels(); ++m)
    total += shares[m] = frames.power(band, frame, m) + 1e-20f;
  total = total.inverse();
  for (int m = 0; m < frames.channels(); ++m) shares[m] *= total;
}

}  // namespace

Rows<Lanes> fit_levels(const BandedFrames& frames, const Eigen::ArrayXXf& sure, Workers& workers) {
  const int count = frames.frames(), channels = frames.channels(),
            step = ceil_div(frames.bands(), kBandsLookedAt);
  Eigen::MatrixXf by_frame = Eigen::MatrixXf::Zero(channels, count);
  for (int band = step / 2; band < frames.bands(); band += step) {
    for (int t = 0; t < count; ++t) {
      LaneArray shares[kMostSpatialChannels];
      find_shares(frames, band, t, shares);
      for (int m = 0; m < channels; ++m) by_frame(m, t) += shares[m].sum();
    }
  }
  const Eigen::MatrixXf profiles =
      by_frame.lazyProduct(sure.matrix()).cwiseSqrt().colwise().normalized();
  if (profiles.transpose().lazyProduct(profiles).minCoeff() > kMostAlike) return {};

  Rows<Lanes> fits(frames.bands(), sure.size());
  const auto fit_band = [&](int band, int) {
    for (int t = 0; t < count; ++t) {
      LaneArray amplitudes[kMostSpatialChannels], cosines[kMostSources], best = LaneArray::Zero();
      find_shares(frames, band, t, amplitudes);
      for (int m = 0; m < channels; ++m) amplitudes[m] = amplitudes[m].sqrt();
      for (int k = 0; k < sure.cols(); ++k) {
        cosines[k].setZero();
        for (int m = 0; m < channels; ++m) cosines[k] += profiles(m, k) * amplitudes[m];
        best = best.max(cosines[k]);
      }
      // The 16th power turns a cosine of 0.8 into a thirtieth.
      for (int k = 0; k < sure.cols(); ++k)
        array_of(fits[band][k * count + t]) =
            (cosines[k] / best).max(0.1f).square().square().square().square() + kLeastFit;
    }
  };
  workers.run({frames.bands(), fit_band});
  return fits;
}

}  // namespace mbica::detail
