// A feed, such as a call's far end, may reach a microphone through a loudspeaker, later than any
// frame is long. That path holds still, so one long filter can take it out before all else.
#pragma once

#include "input/recording.hpp"

namespace mbica::detail {

class Feeds {
 public:
  explicit Feeds(int sample_rate) : sample_rate_(sample_rate) {}

  // Finds any new paths in this stretch, and improves those that are known. The two ends of one
  // share sound, however late, so neither stays isolated.
  void learn(Recording& recording);
  // The first `lead` samples are from other times, and do not ring on into the rest.
  void subtract(Recording& recording, std::int64_t lead = 0) const;
  bool reach(int channel) const;

 private:
  struct Path {
    int feed, channel;
    Eigen::ArrayXf taps;       // in the caller's units
    Eigen::ArrayXf certainty;  // by bin: the weighted power of the feed that they rest on
    // Of the steps in which the feed was loud: how many, and in how many most of the sound went.
    Eigen::Index tried = 0, cancelled = 0;

    // A strong echo of a host in the room shows a late peak too, but moves with them.
    bool holds() const { return 2 * cancelled > tried; }
  };

  void find_paths(const Recording& recording, const std::vector<bool>& telling);
  void improve(const Recording& recording, Path& path) const;

  int sample_rate_;
  std::vector<Path> paths_;
  int stretches_ = 0;
  Eigen::ArrayXd loudest_;  // each channel's level in any stretch so far
};

}  // namespace mbica::detail
