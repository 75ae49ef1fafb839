#pragma once

#include "align/band_alignment.hpp"
#include "bins/bin_matrices.hpp"
#include "bins/neighbour_rows.hpp"

namespace mbica::detail {

// The ablation benchmark switches these off one at a time.
struct IcaTuning {
  // More rounds of either fit the few frames of a bin too closely, and separate no better.
  int laplace_rounds = 4;
  int refinement_rounds = 3;
  bool realign = true;
  bool refine_again = true;  // where there are outputs to spare
  bool reclaim = true;       // for a lone source
  bool share_outputs = true;
  AlignmentCues cues;
};

// The linear stage of the default method: separate each bin, align, refine, align again.
//
// It is a list of steps that never allocate. An offline call runs them on threads, and a stream
// runs a few jobs at a time between blocks.
class PairwiseIca {
 public:
  PairwiseIca(Shape shape, float bin_width_hz, Selection selection, int workers,
              const IcaTuning& tuning = {});
  PairwiseIca(const PairwiseIca&) = delete;  // the steps point back here

  // The spectra must stay as they are while the first step runs. Their frames may be in any order.
  void load(const Spectra& spectra) { spectra_ = spectra; }
  const std::vector<Step>& steps() const { return steps_; }
  // Those of them that refine and align what is there, which may be run again.
  std::vector<Step> refining_steps() const {
    return {steps_.begin() + first_refining_, steps_.end()};
  }
  // After those, these give a lone source the bands that it has lost to the outputs of noise.
  std::vector<Step> reclaiming_steps(int source);
  const BinMatrices& bins() const { return bins_; }
  int frames() const { return spectra_.frames; }

  // Those last measured, of each tile's outputs: [source][frame].
  const NeighbourRows& powers() const { return powers_; }
  // Against each one's mean.
  const Lanes* measure_powers(int tile);
  // Of their images. Returns the mixing matrix, which is valid until the worker's next call.
  const Lanes* measure_images(int tile, int worker);
  void copy_edge_powers() { powers_.copy_edges(std::ptrdiff_t{frames()} * bins_.shape.sources); }

  // Complete after the last step.
  Matrices& matrices() { return matrices_; }

 private:
  template <class Body>
  void for_tiles(int per_job, Body body);
  void append_alignment();
  void append_refinement(bool then_describe);
  Products centre_products(int tile) const;

  void separate_bins(int tile, int worker);
  void describe(int tile, int worker);

  IcaTuning tuning_;
  BinMatrices bins_;
  BandAlignment alignment_;
  Rows<Lanes> products_;  // by tile
  NeighbourRows powers_;
  Rows<Lanes> lateral_products_, ratios_, weights_;  // by worker
  Matrices matrices_;
  Spectra spectra_;
  std::vector<Step> steps_;
  std::size_t first_refining_;
};

}  // namespace mbica::detail
