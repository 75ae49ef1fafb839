#pragma once

#include "offline/segmenter.hpp"

namespace mbica::detail {

// Tells, for each source of each separated segment in turn, the recording's talker that it is.
class Identities {
 public:
  // `known` counts the talkers of the recording's scene.
  std::vector<int> identify(const Segment& segment, int known, Workers& workers);
  int most_sources() const { return most_sources_; }  // in any segment so far

 private:
  std::vector<int> by_overlap(const Segment& segment) const;
  void keep_overlap(const Segment& segment, const std::vector<int>& talkers);

  Eigen::MatrixXf overlap_;  // (samples x talkers): the last segment's sources, past its end
  int most_sources_ = 0;
};

}  // namespace mbica::detail
