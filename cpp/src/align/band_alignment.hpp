// The default method's solution to the permutation problem.
//
// What goes wrong in alignment is seldom one bin: whole bands are exchanged, and no move of a
// single bin undoes that. So both stages here move bands. Merging joins ever wider bands from the
// bottom up; `exchange` then finds the best set of bands in which two sources should trade places.
#pragma once

#include <optional>

#include "align/band_merger.hpp"
#include "base/workers.hpp"

namespace mbica::detail {

// The ablation benchmark switches these off one at a time.
struct AlignmentCues {
  bool merge_bands = true;
  int exchange_rounds = 2;
  float signature_length = 0.55f;  // beside power ratios of length one
  float octave_weight = 0.3f;      // against 1 for a bin's agreement with the next
};

class BandAlignment {
 public:
  BandAlignment(const Kernels& kernels, int bins, int sources, int frames, float bin_width_hz,
                const AlignmentCues& cues, int workers);

  // ratios: [source][frames]. signatures: [source][kLanes].
  void describe(const Tiling& tiling, int tile, const Lanes* ratios, int frames,
                const Lanes* signatures);

  // To run once every tile is described. The steps do not allocate.
  void append_steps(std::vector<Step>& steps);

  // The same without merging, so the sources keep their numbers, and with a reward for giving this
  // one the outputs that are least like steady noise. Every tile must be rated too.
  void append_reclaiming(int source, std::vector<Step>& steps);
  // steadiness: [source], the squared mean amplitude over the mean power.
  void rate(const Tiling& tiling, int tile, const Lanes* steadiness);

  const Order* orders() const { return orders_.data(); }

 private:
  void append_exchanges(std::optional<int> favoured, std::vector<Step>& steps);
  int first_bin(int band) const;
  void link(int bin);
  void merge_bins(int band, int worker);
  void merge_bands();
  void sum_band(int band);
  void smooth_bands(int source);
  void score_band(int band, std::optional<int> favoured);
  void exchange(int a, int b);

  AlignmentCues cues_;
  int bins_, sources_, bands_;
  float context_decay_;  // per band
  BandMerger merger_;
  Profiles profiles_;              // by bin: power ratios, then the spatial signature
  Profiles band_sums_, contexts_;  // by band; a context is the mean over the bands around
  Profiles scratch_;               // by worker
  Rows<float> next_dots_, octave_dots_, scores_;  // by bin
  Rows<float> steadiness_;                        // by bin
  std::vector<Order> orders_;
  std::vector<std::array<bool, 2>> came_from_;
  std::vector<char> exchanged_;  // by band, since it was summed
};

}  // namespace mbica::detail
