#include "joint.hpp"

#include <Eigen/Core>
#include <cmath>
#include <random>

namespace mbica::detail {
namespace {

constexpr int kPartialSums = 8;  // and so the most threads that a round can use

}  // namespace

JointMethod::JointMethod(const Spectra& spectra, int sources, const Complex* start,
                         const Options& options, int sums_per_frame)
    : workers_(options, std::size_t{1} * spectra.frames * spectra.bins),
      bins_({spectra.frames, spectra.bins, spectra.channels, sources}, spectra.channels,
            select_bins(0, 1), workers_.count()),
      totals_(std::size_t{1} * sources * spectra.frames * sums_per_frame),
      products_(bins_.tiling.tiles(), bins_.product_lanes()),
      partial_sums_(kPartialSums, totals_.size()) {
  const int entries = sources * spectra.channels;
  const Rows<Lanes> matrix(workers_.count(), 2 * entries);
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
                  for (int lane = bins_.tiling.real_lanes(tile); lane < kLanes; ++lane) {
                    for (std::ptrdiff_t i = 0; i < products_.length(); ++i)
                      products_[tile][i].lane[lane] = 0;
                  }
                }});
}

void JointMethod::sum_over_bins(const std::function<void(int, Products, Lanes*)>& body) {
  const int tiles = bins_.tiling.tiles();
  workers_.run({kPartialSums, [&](int job, int worker) {
                  std::fill_n(partial_sums_[job], totals_.size(), Lanes{});
                  for (int tile = job * tiles / kPartialSums;
                       tile < (job + 1) * tiles / kPartialSums; ++tile) {
                    workers_.checkpoint(worker);
                    body(tile, {products_[tile], shape().frames, shape().channels},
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

void JointMethod::write(Complex* demixing, Complex* gains) const {
  const int sources = shape().sources, channels = shape().channels;
  for (int tile = 0; tile < bins_.tiling.tiles(); ++tile) {
    const Lanes* matrix = bins_.channel_demixing(tile, 0);
    for (int lane = 0; lane < bins_.tiling.real_lanes(tile); ++lane) {
      for (int n = 0; n < sources; ++n) {
        const std::ptrdiff_t row = bins_.tiling.bin(tile, lane) * sources + n;
        // Whitened data has unit covariance, so the regression needs no pass over the frames.
        std::complex<double> overlap = 0;
        double power = 1e-300;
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

Auxiva::Auxiva(const Spectra& spectra, int sources, const Complex* start, bool gaussian,
               const Options& options)
    : JointMethod(spectra, sources, start, options, 1), gaussian_(gaussian) {
  sum_over_bins([&](int tile, Products products, Lanes* sums) {
    bins_.kernels.add_powers(products, sources, bins_.demixing(tile), sums);
  });
}

void Auxiva::iterate() {
  const int sources = shape().sources, frames = shape().frames;
  auto weights = Eigen::ArrayXXf::Map(totals_.data(), frames, sources);  // the powers, so far
  for (auto own : weights.colwise()) {
    own = own.max(1e-10f * own.mean() + 1e-30f);  // a silent frame must not weigh infinitely
    if (gaussian_) {
      own = static_cast<float>(shape().bins) / own;
    } else {
      own = 0.5f / own.sqrt();
    }
  }
  sum_over_bins([&](int tile, Products products, Lanes* sums) {
    bins_.kernels.iva_round(products, sources, weights.data(), bins_.demixing(tile));
    bins_.kernels.add_powers(products, sources, bins_.demixing(tile), sums);
  });
}

Ilrma::Ilrma(const Spectra& spectra, int sources, const Complex* start, int components,
             const Options& options)
    : JointMethod(spectra, sources, start, options, 2 * components),
      components_(components),
      bases_(bins_.tiling.tiles(), sources * components),
      activations_(totals_.size() / 2) {
  std::minstd_rand random;  // the standard fixes its sequence, but not a distribution's
  const auto draw = [&] { return 0.9f + 0.1f * random() / static_cast<float>(random.max()); };
  // A nearly flat model makes the first rounds like IVA's, which keeps the bins in one order.
  for (Lanes& basis : bases_) std::fill_n(basis.lane, kLanes, 1.0f);
  std::generate(activations_.begin(), activations_.end(), draw);
  sum_over_bins([&](int tile, Products products, Lanes* sums) {
    bins_.kernels.normalise_rows(sources, products.size, bins_.demixing(tile));
    fit(tile, products, sums);
  });
}

LowRankModel Ilrma::model(int tile, int source, Lanes* sums) const {
  const std::ptrdiff_t first = std::ptrdiff_t{source} * shape().frames * components_;
  return {components_, bases_[tile] + source * components_, &activations_[first], sums + 2 * first};
}

void Ilrma::fit(int tile, Products products, Lanes* sums) const {
  for (int n = 0; n < shape().sources; ++n) {
    bins_.kernels.low_rank_fit(products, bins_.demixing(tile) + 2 * n * products.size,
                               model(tile, n, sums));
  }
}

void Ilrma::iterate() {
  for (std::size_t i = 0; i < activations_.size(); ++i) {
    activations_[i] =
        std::max(1e-9f, activations_[i] * std::sqrt(totals_[2 * i] / totals_[2 * i + 1]));
  }
  sum_over_bins([&](int tile, Products products, Lanes* sums) {
    for (int n = 0; n < shape().sources; ++n) {
      bins_.kernels.low_rank_project(products, shape().sources, n, model(tile, n, sums),
                                     bins_.demixing(tile));
    }
    fit(tile, products, sums);
  });
}

template <class Real>
void demix(const std::complex<Real>* spectra, const std::complex<Real>* matrices, Shape shape,
           std::complex<Real>* outputs, Workers& workers) {
  const auto run = [&](auto channels) {
    workers.run(in_batches(shape.frames, 8, [&](std::ptrdiff_t frame, int) {
      const std::complex<Real>*x = spectra + frame * shape.bins * channels, *w = matrices;
      std::complex<Real>* y = outputs + frame * shape.bins * shape.sources;
      for (int k = 0; k < shape.bins; ++k, x += channels) {
        for (int n = 0; n < shape.sources; ++n, w += channels) {
          std::complex<Real> sum = w[0] * x[0];
          for (int m = 1; m < channels; ++m) sum += w[m] * x[m];
          *y++ = sum;
        }
      }
    }));
  };
  if (shape.channels == 2) return run(std::integral_constant<int, 2>{});
  run(shape.channels);
}

template void demix(const std::complex<float>*, const std::complex<float>*, Shape,
                    std::complex<float>*, Workers&);
template void demix(const std::complex<double>*, const std::complex<double>*, Shape,
                    std::complex<double>*, Workers&);

}  // namespace mbica::detail
