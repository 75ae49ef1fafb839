#include "methods/vector_ica.hpp"

#include <Eigen/Core>
#include <limits>

namespace mbica::detail {
namespace {

constexpr int kPartialSums = 8;  // and so the most threads that a round can use

}  // namespace

VectorIca::VectorIca(const Spectra& spectra, int sources, const Complex* start,
                     const Options& options, std::size_t sums)
    : workers_(options, std::size_t{1} * spectra.frames * spectra.bins),
      bins_({spectra.frames, spectra.bins, spectra.channels, sources}, spectra.channels,
            select_bins(0, 1), workers_.count()),
      totals_(sums),
      products_(bins_.tiling.tiles(), bins_.product_lanes()),
      partial_sums_(kPartialSums, totals_.size()) {
  const int entries = sources * spectra.channels;
  Rows<Lanes> matrix(workers_.count(), 2 * entries);
  workers_.run({bins_.tiling.tiles(), [&](int tile, int worker) {
                  bins_.whiten(spectra, tile, worker, products_[tile]);
                  for (int lane = 0; lane < kLanes; ++lane) {
                    const Complex* own =
                        start + std::ptrdiff_t{entries} * bins_.tiling.nearest_bin(tile, lane);
                    for (int i = 0; i < entries; ++i) {
                      matrix[worker][2 * i].lane[lane] = own[i].real();
                      matrix[worker][2 * i + 1].lane[lane] = own[i].imag();
                    }
                  }
                  bins_.start_from(matrix[worker], tile);
                  // Padding must not count in the sums over bins.
                  if (const int lanes = bins_.tiling.real_lanes(tile); lanes < kLanes)
                    bins_.whiten_centre(tile, worker, spectra.frames, lanes, products_[tile]);
                }});
}

void VectorIca::sum_over_bins(const std::function<void(int, int, Products, Lanes*)>& body) {
  const int tiles = bins_.tiling.tiles();
  workers_.run({kPartialSums, [&](int job, int worker) {
                  std::fill_n(partial_sums_[job], totals_.size(), Lanes{});
                  for (int tile = job * tiles / kPartialSums;
                       tile < (job + 1) * tiles / kPartialSums; ++tile) {
                    workers_.checkpoint(worker);
                    body(tile, worker, {products_[tile], shape().frames, shape().channels},
                         partial_sums_[job]);
                  }
                }});
  using Vector = Eigen::Array<float, kLanes, 1>;
  for (std::size_t i = 0; i < totals_.size(); ++i) {
    Vector sum = Vector::Zero();
    for (int job = 0; job < kPartialSums; ++job) sum += Vector::Map(partial_sums_[job][i].lane);
    totals_[i] = sum.sum();
  }
}

void VectorIca::update_factors(std::vector<float>& factors) const {
  for (std::size_t i = 0; i < factors.size(); ++i)
    factors[i] =
        std::max(kLeastFactor, factors[i] * std::sqrt(totals_[2 * i] / totals_[2 * i + 1]));
}

void VectorIca::write(Complex* demixing, Complex* gains) {
  const int sources = shape().sources, channels = shape().channels;
  for (int tile = 0; tile < bins_.tiling.tiles(); ++tile) {
    const Lanes* matrix = bins_.channel_demixing(tile, 0);
    for (int lane = 0; lane < bins_.tiling.real_lanes(tile); ++lane) {
      for (int n = 0; n < sources; ++n) {
        const std::ptrdiff_t row = bins_.tiling.bin(tile, lane) * sources + n;
        // Whitened data has unit covariance, so the regression needs no pass over the frames.
        std::complex<double> overlap = 0;
        double power = std::numeric_limits<double>::min();
        for (int m = 0; m < channels; ++m) {
          demixing[row * channels + m] = complex_at(matrix, n * channels + m, lane);
          const std::complex<double> w = complex_at(bins_.demixing(tile), n * channels + m, lane);
          overlap +=
              std::complex<double>(complex_at(bins_.colouring(tile), m, lane)) * std::conj(w);
          power += std::norm(w);
        }
        gains[row] = Complex(overlap / power);
      }
    }
  }
}

}  // namespace mbica::detail
