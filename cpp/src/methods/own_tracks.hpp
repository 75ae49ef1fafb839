// A host's track hears the others only as loudly as they leak into it. Where a filter has taken
// more than that out of it, as it may when people speak at once, the rest was the host's.
#pragma once

#include "methods/banded_frames.hpp"

namespace mbica::detail {

class OwnTracks {
 public:
  OwnTracks() = default;
  // tracks: each source's own channel of the frames, or a negative number.
  // leaks: as the scene has them.
  // sure: (frames x sources), how surely each leads. speaking: whether each may be heard at all.
  OwnTracks(const BandedFrames& frames, std::vector<int> tracks, const Eigen::ArrayXXf& leaks,
            const Eigen::ArrayXXf& sure, const Eigen::ArrayXXf& speaking);

  // How surely no host but this source speaks in a band of a frame.
  float solitude(int source, int band, int frame) const;
  // (bands x sources): how much of what its image lacks of a source's track is rightly left out.
  // images: [source][channel]
  Eigen::ArrayXXf judge(std::ptrdiff_t slot, Frame mixture, OutputFrame images) const;
  // Gives the rest back.
  void reclaim(const Eigen::ArrayXXf& shares, Frame frame, OutputFrame images) const;

 private:
  int channels_ = 0, bins_ = 0;
  std::vector<int> tracks_;
  // By source: (bands x frames), the most power in its track that can be bleed or noise.
  std::vector<Eigen::ArrayXXf> most_foreign_;
  std::vector<Eigen::ArrayXXf> silences_;  // likewise: how surely that is all that is in it
};

}  // namespace mbica::detail
