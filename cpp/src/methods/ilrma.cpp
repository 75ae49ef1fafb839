// Independent low-rank matrix analysis: a source's variance is a sum of a few spectra.
#include <cmath>

#include "base/draws.hpp"
#include "methods/vector_ica.hpp"

namespace mbica::detail {

Ilrma::Ilrma(const Spectra& spectra, int sources, const Complex* start, int components,
             const Options& options)
    : VectorIca(spectra, sources, start, options,
                std::size_t{2} * sources * spectra.frames * components),
      components_(components),
      bases_(bins_.tiling.tiles(), sources * components),
      activations_(totals_.size() / 2) {
  Draws draws;
  const auto draw = [&] { return 0.9f + 0.1f * draws.next(); };
  // A nearly flat model makes the first rounds like IVA's, which keeps the bins in one order.
  for (Lanes& basis : bases_) std::fill_n(basis.lane, kLanes, 1.0f);
  std::generate(activations_.begin(), activations_.end(), draw);
  sum_over_bins([&](int tile, int, Products products, Lanes* sums) {
    bins_.kernels.normalise_rows(sources, products.size, bins_.demixing(tile));
    fit(tile, products, sums);
  });
}

LowRankModel Ilrma::model(int tile, int source, Lanes* sums) {
  const std::ptrdiff_t first = std::ptrdiff_t{source} * shape().frames * components_;
  return {components_, bases_[tile] + source * components_, &activations_[first], sums + 2 * first};
}

void Ilrma::fit(int tile, Products products, Lanes* sums) {
  for (int n = 0; n < shape().sources; ++n) {
    bins_.kernels.low_rank_fit(products, bins_.demixing(tile) + 2 * n * products.size,
                               model(tile, n, sums));
  }
}

void Ilrma::iterate() {
  update_factors(activations_);
  sum_over_bins([&](int tile, int, Products products, Lanes* sums) {
    for (int n = 0; n < shape().sources; ++n) {
      bins_.kernels.low_rank_project(products, shape().sources, n, model(tile, n, sums),
                                     bins_.demixing(tile));
    }
    fit(tile, products, sums);
  });
}

}  // namespace mbica::detail
