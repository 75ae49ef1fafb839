// Debleeding: each person's track is what it was, less the others' images in it.
#pragma once

#include "offline/findings.hpp"
#include "offline/separation.hpp"

namespace mbica::detail {

// Who bleeds into which track.
struct Bleed {
  // (talkers x channels): whom to take out of each. Only a track that is somebody's own loses
  // anything, and then only those who have another of their own. So no voice can be lost.
  Eigen::Array<bool, Eigen::Dynamic, Eigen::Dynamic> foreign;
  // (channels x channels): each track's owners' energy in each, in the caller's units.
  Eigen::ArrayXXd owners;
};

Bleed find_bleed(const Findings& findings);

// A separated segment's tracks.
class Tracks {
 public:
  // `talkers` has the talker of each of its sources.
  Tracks(const Separation& separation, const std::vector<int>& talkers, const Bleed& bleed,
         bool denoise, int sample_rate, Workers& workers);

  // Into [sample][channel], from sample `start` of the segment's recording on.
  void write(std::int64_t start, std::int64_t samples, float* tracks, Workers& workers) const;

 private:
  const Recording& recording_;
  std::int64_t lead_;
  std::vector<int> treated_;  // channels
  Rows<float> cleaned_;       // for each of those, after the lead
};

}  // namespace mbica::detail
