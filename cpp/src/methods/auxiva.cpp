// Independent vector analysis: a source has one variance in each frame, shared by all bins.
#include <Eigen/Core>

#include "methods/vector_ica.hpp"

namespace mbica::detail {

namespace {

// A silent frame must not weigh infinitely.
constexpr float kQuietestFrame = 1e-10f;   // of the mean power
constexpr float kAllSilentPower = 1e-30f;  // where all frames are silent

}  // namespace

Auxiva::Auxiva(const Spectra& spectra, int sources, const Complex* start, bool gaussian,
               const Options& options)
    : VectorIca(spectra, sources, start, options, std::size_t{1} * sources * spectra.frames),
      gaussian_(gaussian) {
  sum_over_bins([&](int tile, int, Products products, Lanes* sums) {
    bins_.kernels.add_powers(products, sources, bins_.demixing(tile), sums);
  });
}

void Auxiva::iterate() {
  const int sources = shape().sources, frames = shape().frames;
  auto weights = Eigen::ArrayXXf::Map(totals_.data(), frames, sources);  // the powers, so far
  for (auto own : weights.colwise()) {
    own = own.max(kQuietestFrame * own.mean() + kAllSilentPower);
    if (gaussian_) {
      own = static_cast<float>(shape().bins) / own;
    } else {
      own = 0.5f / own.sqrt();
    }
  }
  sum_over_bins([&](int tile, int, Products products, Lanes* sums) {
    bins_.kernels.iva_round(products, sources, weights.data(), bins_.demixing(tile));
    bins_.kernels.add_powers(products, sources, bins_.demixing(tile), sums);
  });
}

}  // namespace mbica::detail
