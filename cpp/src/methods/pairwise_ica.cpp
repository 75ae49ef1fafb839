#include "methods/pairwise_ica.hpp"

namespace mbica::detail {
namespace {

// Tiles in a job. Jobs should take about equally long, because a stream runs them at an even pace.
constexpr int kSeparating = 1, kDescribing = 2, kRefining = kPooledTiles, kLight = 12;

}  // namespace

template <class Body>
void PairwiseIca::for_tiles(int per_job, Body body) {
  steps_.push_back(in_batches(bins_.tiling.tiles(), per_job, body));
}

PairwiseIca::PairwiseIca(Shape shape, float bin_width_hz, Selection selection, int workers,
                         const IcaTuning& tuning)
    : tuning_(tuning),
      bins_(shape, shape.sources, selection, workers),
      alignment_(bins_.kernels, shape.bins, shape.sources, shape.frames, bin_width_hz, tuning.cues,
                 workers),
      products_(bins_.tiling.tiles(),
                std::size_t{1} * shape.frames * shape.sources * shape.sources),
      powers_(bins_.tiling, std::size_t{1} * shape.frames * shape.sources),
      lateral_products_(workers, selection.size() > 1 ? bins_.product_lanes() : 0),
      ratios_(workers, powers_.stride()),
      weights_(workers, kPooledTiles * powers_.stride()),
      matrices_(shape.bins, shape.sources, shape.channels) {
  for_tiles(kSeparating, [this](int tile, int worker) {
    separate_bins(tile, worker);
    describe(tile, worker);
  });
  append_alignment();
  first_refining_ = steps_.size();
  for (int rounds_left = tuning.refinement_rounds; rounds_left > 0; --rounds_left) {
    append_refinement(/*then_describe=*/tuning.realign && rounds_left == 1);
  }
  if (tuning.realign && tuning.refinement_rounds > 0) append_alignment();
  for_tiles(kLight, [this](int tile, int worker) { bins_.write(tile, worker, matrices_); });
}

void PairwiseIca::append_alignment() {
  alignment_.append_steps(steps_);
  for_tiles(kLight, [this](int tile, int) { bins_.reorder(tile, alignment_.orders()); });
}

std::vector<Step> PairwiseIca::reclaiming_steps(int source) {
  const int tiles = bins_.tiling.tiles();
  std::vector<Step> steps{in_batches(tiles, kDescribing, [this](int tile, int worker) {
    describe(tile, worker);
    const Lanes* powers = measure_powers(tile);  // at a mean of one
    Lanes steadiness[kMaxSources];
    for (int n = 0; n < bins_.shape.sources; ++n) {
      const auto own = Eigen::ArrayXXf::Map(powers[n * frames()].lane, kLanes, frames());
      Eigen::ArrayXf::Map(steadiness[n].lane, kLanes) = own.sqrt().rowwise().mean().square();
    }
    alignment_.rate(bins_.tiling, tile, steadiness);
  })};
  alignment_.append_reclaiming(source, steps);
  steps.push_back(in_batches(tiles, kLight, [this](int tile, int worker) {
    bins_.reorder(tile, alignment_.orders());
    bins_.write(tile, worker, matrices_);
  }));
  return steps;
}

void PairwiseIca::append_refinement(bool then_describe) {
  for_tiles(kLight, [this](int tile, int) { measure_powers(tile); });
  steps_.push_back({1, [this](int, int) { copy_edge_powers(); }});
  const int tiles = bins_.tiling.tiles(), per_job = then_describe ? kDescribing : kRefining;
  for_tiles(per_job, [this, tiles, per_job, then_describe](int tile, int worker) {
    const std::ptrdiff_t stride = powers_.stride();
    if (tile % per_job == 0)
      bins_.kernels.pool_powers(powers_[tile], stride, std::min(per_job, tiles - tile),
                                frames() * bins_.shape.sources, weights_[worker]);
    bins_.kernels.refine(centre_products(tile), weights_[worker] + tile % per_job * stride,
                         bins_.demixing(tile));
    if (then_describe) describe(tile, worker);  // while the tile is in cache
  });
}

Products PairwiseIca::centre_products(int tile) const {
  return {products_[tile], spectra_.frames, bins_.shape.sources};
}

const Lanes* PairwiseIca::measure_powers(int tile) {
  bins_.kernels.relative_powers(centre_products(tile), bins_.demixing(tile), powers_[tile]);
  return powers_[tile];
}

const Lanes* PairwiseIca::measure_images(int tile, int worker) {
  const Lanes* mixing = bins_.mixing(tile, worker);
  bins_.kernels.image_powers(centre_products(tile), bins_.demixing(tile), mixing,
                             bins_.shape.channels, powers_[tile]);
  return mixing;
}

// Lateral bins feed this step alone. Later ones share a source model between bins instead.
void PairwiseIca::separate_bins(int tile, int worker) {
  const bool lateral = lateral_products_.length() > 0;
  const Products data =
      bins_.whiten(spectra_, tile, worker, lateral ? lateral_products_[worker] : products_[tile]);
  if (lateral) bins_.whiten_centre(tile, worker, spectra_.frames, kLanes, products_[tile]);
  bins_.start_from_identity(tile);
  for (int round = 0; round < tuning_.laplace_rounds; ++round) {
    bins_.kernels.laplace_round(data, bins_.demixing(tile));
  }
}

void PairwiseIca::describe(int tile, int worker) {
  const Kernels& kernels = bins_.kernels;
  const Shape& shape = bins_.shape;
  kernels.relative_powers(centre_products(tile), bins_.demixing(tile), ratios_[worker]);
  kernels.power_ratios(ratios_[worker], shape.sources, spectra_.frames);
  Lanes signatures[kMaxSources * kLanes];
  kernels.spatial_signatures(bins_.mixing(tile, worker), shape.channels, shape.sources,
                             tuning_.cues.signature_length, signatures);
  alignment_.describe(bins_.tiling, tile, ratios_[worker], spectra_.frames, signatures);
}

}  // namespace mbica::detail
