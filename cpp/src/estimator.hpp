#pragma once

#include "band_alignment.hpp"
#include "subproblems.hpp"

namespace mbica::detail {

// The linear stage of the default method: separate each bin, align, refine, align again.
//
// It is a list of steps that never allocate. An offline call runs them on threads, and a stream
// runs a few jobs at a time between blocks.
class Estimator {
 public:
  Estimator(Shape shape, float bin_width_hz, Selection selection, int workers,
            const Recipe& recipe = {});
  Estimator(const Estimator&) = delete;  // the steps point back here

  // The spectra must stay as they are while the first step runs. Their frames may be in any order.
  void load(const Spectra& spectra) { spectra_ = spectra; }
  const std::vector<Step>& steps() const { return steps_; }
  // Complete after the last step.
  Matrices& matrices() { return matrices_; }

 private:
  template <class Body>
  void for_tiles(int per_job, Body body);
  void append_alignment();
  void append_refinement(bool then_describe);
  Products centre_products(int tile) const;
  Lanes* powers(int tile) const;

  void separate_bins(int tile, int worker);
  void describe(int tile, int worker);
  void copy_edge_powers();

  Recipe recipe_;
  Subproblems bins_;
  BandAlignment alignment_;
  Rows<Lanes> products_;                   // by tile
  Rows<Lanes> powers_;                     // by tile, with kNeighbours more at each end
  Rows<Lanes> lateral_products_, ratios_;  // by worker
  Matrices matrices_;
  Spectra spectra_;
  std::vector<Step> steps_;
};

}  // namespace mbica::detail
