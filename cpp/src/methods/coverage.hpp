// The channels and bins that the full-rank model covers: up to eight, and up to 8 kHz. They settle
// who speaks. Elsewhere, each source takes the share that it has in what is covered.
#pragma once

#include "dsp/framing.hpp"
#include "methods/linear_filters.hpp"

namespace mbica::detail {

class Coverage {
 public:
  explicit Coverage(const Settings& settings);

  int channels() const { return static_cast<int>(covered_.size()); }
  int bins() const { return bins_; }
  bool is_whole() const { return channels() == all_channels_ && bins_ == all_bins_; }
  // Of a channel of the recording, among those that are covered, or -1.
  int place_of(int channel) const;
  void gather(Frame frame, OutputFrame covered) const;

  struct Shares {
    Eigen::ArrayXXf by_bin;      // (bins x sources), for the other channels
    Eigen::ArrayXXf by_channel;  // (channels x sources), for the bins above
  };
  // Of a gathered frame, and its sources' images.
  Shares measure(Frame covered, Frame parts) const;
  // From those images to all channels and bins of `frame`.
  void spread(Frame frame, Frame parts, const Shares& shares, OutputFrame images) const;
  LinearFilters spread(LinearFilters covered) const;

 private:
  int sources_, all_channels_, all_bins_, bins_;
  std::vector<int> recorded_, covered_;  // the frames' channels in the recording, and ours in those
};

}  // namespace mbica::detail
