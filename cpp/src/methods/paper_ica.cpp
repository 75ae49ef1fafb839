#include "methods/paper_ica.hpp"

#include "align/paper_alignment.hpp"
#include "bins/bin_matrices.hpp"
#include "dsp/lanes.hpp"

namespace mbica::detail {

Matrices paper_ica(const Spectra& spectra, int sources, const Selection& selection,
                   Workers& workers, PaperPhase last) {
  const int frames = spectra.frames;
  BinMatrices bins({frames, spectra.bins, spectra.channels, sources}, sources, selection,
                   workers.count());
  const Kernels& kernels = bins.kernels;
  const Tiling& tiling = bins.tiling;
  Rows<Lanes> products(workers.count(), bins.product_lanes());
  Rows<Lanes> scratch(workers.count(), bins.product_lanes() / 2 + sources * sources);
  Rows<Lanes> powers(workers.count(), static_cast<std::size_t>(sources) * frames);
  Profiles ratios(kernels, spectra.bins, sources, frames);

  workers.run(in_batches(tiling.tiles(), tiling.chain_length(), [&](int tile, int worker) {
    workers.checkpoint(worker);
    const Products data = bins.whiten(spectra, tile, worker, products[worker]);
    if (tile % tiling.chain_length() == 0 || last == PaperPhase::kWhitening) {
      bins.start_from_identity(tile);
    } else {
      bins.start_from(bins.channel_demixing(tile - 1, worker), tile);
    }
    if (last >= PaperPhase::kFastica) kernels.fastica(data, bins.demixing(tile), scratch[worker]);
    if (last >= PaperPhase::kNaturalGradient) kernels.natural_gradient(data, bins.demixing(tile));

    kernels.image_powers(some_of(data, 0, frames), bins.demixing(tile), bins.mixing(tile, worker),
                         spectra.channels, powers[worker]);
    kernels.power_ratios(powers[worker], sources, frames);
    ratios.write_tile(tiling, tile, powers[worker], frames, 0, ratios.capacity());
  }));

  std::vector<Order> orders(spectra.bins, kUnchanged);
  if (last >= PaperPhase::kCoarseClustering) cluster_coarsely(kernels, ratios, orders, workers);
  if (last >= PaperPhase::kLocalCorrection) correct_locally(ratios, orders, workers);

  Matrices matrices(spectra.bins, sources, spectra.channels);
  for (int tile = 0; tile < tiling.tiles(); ++tile) {
    bins.reorder(tile, orders.data());
    bins.write(tile, 0, matrices);
  }
  return matrices;
}

}  // namespace mbica::detail
