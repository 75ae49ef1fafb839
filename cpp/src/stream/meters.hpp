#pragma once

#include <Eigen/Core>
#include <cstdint>

#include "stream/timing.hpp"

namespace mbica::detail {

// Watches a stream's input, a hop at a time.
class Meters {
 public:
  Meters(const StreamTiming& timing, int channels);

  void reset();
  void measure(const Eigen::Ref<const Eigen::ArrayXXf>& hop);

  float recent_peak() const { return peaks_.maxCoeff(); }
  int first_live_microphone() const { return first_live_; }
  std::uint32_t live_microphones() const { return live_; }  // a bit for each

 private:
  float fast_decay_, slow_decay_;
  Eigen::ArrayXf peaks_;   // a ring, by hop
  Eigen::ArrayXf ranges_;  // by channel
  float usual_range_;
  int next_, first_live_;
  std::uint32_t live_;
};

}  // namespace mbica::detail
