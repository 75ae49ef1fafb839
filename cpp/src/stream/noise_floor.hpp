#pragma once

#include <Eigen/Core>

namespace mbica::detail {

// Follows the power that each bin stays under for kFloorShare of the time.
class NoiseFloor {
 public:
  static constexpr float kMeanOverFloor = 2;  // of steady noise

  NoiseFloor(int bins, double hop_s) : floor_(bins), hop_s_(hop_s) { reset(); }

  void reset();
  // Leave out frames of digital silence. Once it has settled, it slows down while there is talk.
  void follow(const float* powers, float talk = 0);
  const Eigen::ArrayXf& powers() const { return floor_; }

 private:
  Eigen::ArrayXf floor_;
  double hop_s_, heard_s_;
};

}  // namespace mbica::detail
