#pragma once

#include "talkers/directions.hpp"

namespace mbica::detail {

// A talker's long-term spectrum, which a change of seat hardly alters.
class Voice {
 public:
  // Over 6 s, one talker at two seats lies under this 6 times in 10, and two talkers 3 times in
  // 100.
  static constexpr float kAlike = 0.76f;

  void add(const BlockDirections& block);
  void add(const Voice& other);
  int blocks() const { return blocks_; }

  // The root mean square difference of the logarithms, over bands of equal width in pitch.
  float distance(const Voice& other) const;

 private:
  Eigen::ArrayXf sum_;
  float evidence_ = 0;
  int blocks_ = 0;
};

}  // namespace mbica::detail
