#pragma once

#include "stream/hearing.hpp"
#include "stream/postfilter.hpp"
#include "stream/tracker.hpp"

namespace mbica::detail {

// The filter for everybody at once: it filters in time with ICA's latest filters, and runs the
// Wiener stage on that.
class CrowdFilter {
 public:
  CrowdFilter(const StreamTiming& timing, int channels, int sources);

  void reset();
  void forget_samples();
  int span() const { return tracker_.span(); }  // of the input that it reads
  // Call for each sample, once that is in the input.
  void tick(const Hearing& input, bool held) { tracker_.tick(input.centred, held); }

  // Call once a hop. Returns (hop x sources), late by the latency.
  // speaking: by source, how surely it is one of a crowd that speaks now.
  const Eigen::ArrayXXf& filter(const Hearing& input, const ByOutput& speaking, bool denoise);
  // Of each source in the last frame.
  const ByOutput& powers() const { return powers_; }
  ByOutput liveliness() const { return postfilter_.liveliness(); }

 private:
  void follow_microphones(const Meters& meters);
  const Eigen::ArrayXXf& linear_parts(const SampleRing& centred);
  void add_within_bound(Eigen::Block<Eigen::ArrayXXf> frames, const Hearing& input, bool denoise);

  const StreamTiming timing_;
  const int channels_, sources_;
  Convolver convolver_;
  Tracker tracker_;
  Postfilter postfilter_;
  SampleRing linear_;
  const Eigen::ArrayXf sine_;
  Eigen::ArrayXXf parts_, pending_, finished_;
  ByOutput powers_;
  float sharing_;  // one while all outputs are at the same microphone
};

}  // namespace mbica::detail
