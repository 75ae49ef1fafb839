// How bins are dealt into tiles, and how a tile's data is gathered.
#pragma once

#include <algorithm>
#include <vector>

#include "base/buffer.hpp"
#include "kernels/kernels.hpp"
#include "mbica/spectra.hpp"

namespace mbica::detail {

// Each lane holds one sixteenth of the spectrum, and tile t holds the t-th bin of every lane. A
// bin's neighbours are thus in the same lane of the tiles around it: smoothing over bins and
// starting from the previous bin need no shuffles.
class Tiling {
 public:
  explicit Tiling(int bins) : bins_(bins) {
    constexpr int kBinsPerChainPair = 1024;  // gives chains of at most 33 bins
    chains_ = 2 * std::max(1, ceil_div(bins - 1, kBinsPerChainPair));
    chain_length_ = ceil_div(bins, chains_ * kLanes);
    lane_step_ = tiles();
  }
  // The other way to deal them: each tile is a band of 16 adjacent bins.
  static Tiling of_bands(int bins) {
    Tiling tiling(bins);
    tiling.chains_ = ceil_div(bins, kLanes);
    tiling.chain_length_ = tiling.lane_step_ = 1;
    tiling.tile_step_ = kLanes;
    return tiling;
  }

  int tiles() const { return chains_ * chain_length_; }
  // Warm starts run along this many consecutive bins, and then begin anew.
  int chain_length() const { return chain_length_; }

  int bin(int tile, int lane) const { return lane * lane_step_ + tile * tile_step_; }
  // The edge bins stand in for those beyond the spectrum.
  int nearest_bin(int tile, int lane) const { return std::clamp(bin(tile, lane), 0, bins_ - 1); }
  // The tile's remaining lanes are padding.
  int real_lanes(int tile) const {
    return std::min(kLanes, ceil_div(bins_ - bin(tile, 0), lane_step_));
  }

 private:
  int bins_, chains_, chain_length_, lane_step_, tile_step_ = 1;
};

// One block of the paper's data matrix: every `frame_step`-th frame of the bin `offset` away.
struct Block {
  int offset;
  int frame_step;
};

// The blocks that feed each bin's subproblem. The first is the whole centre bin.
using Selection = std::vector<Block>;

// Equations 4 and 5.
Selection select_bins(int lateral_bins, int subsample);

int count_columns(const Selection& selection, int frames);

// samples: [column][channel], complex.
void gather(const Kernels& kernels, const Spectra& spectra, const Selection& selection,
            const Tiling& tiling, int tile, Lanes* samples);

}  // namespace mbica::detail
