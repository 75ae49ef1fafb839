#pragma once

#include "base/workers.hpp"
#include "dsp/framing.hpp"
#include "dsp/lanes.hpp"

namespace mbica::detail {

// Observed frames by band: 16 adjacent bins in the lanes. Zeros fill up the last band.
class BandedFrames {
 public:
  BandedFrames(int frames, int channels, int bins, Workers& workers)
      : kernels_(choose_kernels()),
        frames_(frames),
        channels_(channels),
        bins_(bins),
        samples_(bands(), std::size_t{2} * frames * channels, workers.recycler()) {}

  int frames() const { return frames_; }
  int channels() const { return channels_; }
  int bins() const { return bins_; }
  int bands() const { return ceil_div(bins_, kLanes); }

  // The first `bins()` of each channel.
  void keep(int slot, Frame frame) {
    kernels_.split_bands(floats(frame), channels_, bins_, samples_.length(), at(0, slot));
  }
  // [channel], complex. The next frames follow.
  Lanes* at(int band, std::ptrdiff_t frame) { return samples_[band] + 2 * frame * channels_; }
  const Lanes* at(int band, std::ptrdiff_t frame) const {
    return samples_[band] + 2 * frame * channels_;
  }
  LaneArray power(int band, int frame, int channel) const {
    const Lanes* parts = at(band, frame) + 2 * channel;
    return array_of(parts[0]).square() + array_of(parts[1]).square();
  }

 private:
  const Kernels& kernels_;
  int frames_, channels_, bins_;
  Rows<Lanes> samples_;
};

}  // namespace mbica::detail
