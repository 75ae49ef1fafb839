// Whose each output of ICA is. Alignment gives every source one output in every bin. But where a
// source is absent or a microphone is spare, ICA splits a loud source in two, and no order mends
// that. So each output is shared out among the sources, by how well it fits theirs in the bins
// around: in when it sounds, and in where it comes from.
#pragma once

#include "dsp/lanes.hpp"
#include "methods/pairwise_ica.hpp"

namespace mbica::detail {

// Each source's share of each output: (bins, in whole Lanes x [source][output]).
using Shares = Eigen::ArrayXXf;

// Source n is all of output owned[n].
Shares whole_shares(int bins, int outputs, const std::vector<int>& owned);

class Ownership {
 public:
  // Source n owns output owned[n]. What the other outputs attract goes to nobody.
  Ownership(PairwiseIca& ica, std::vector<int> owned);
  Ownership(const Ownership&) = delete;  // the steps point back here

  // To run after the ICA's.
  std::vector<Step> steps();
  Shares& shares() { return shares_; }

 private:
  void describe(int tile, int worker);
  void weigh(int tile, Lanes* claims) const;
  LaneArray log_peak(int tile, int output) const;
  void share_out(int tile);

  PairwiseIca& ica_;
  const Kernels& kernels_;
  const Tiling& tiling_;
  std::vector<int> owned_;
  int outputs_, channels_, used_channels_;
  NeighbourRows directions_, log_levels_;
  Shares shares_;
};

}  // namespace mbica::detail
