#pragma once

#include <Eigen/Core>

namespace mbica::detail {

// The latest samples of some channels. Each is written twice, so that any stretch is contiguous.
class SampleRing {
 public:
  SampleRing(int capacity, int channels) : capacity_(capacity), samples_(2 * capacity, channels) {
    clear();
  }

  void clear() { samples_.setZero(); }

  // rows: (samples x channels).
  template <class Rows>
  void push(const Rows& rows) {
    for (int i = 0; i < rows.rows(); ++i) {
      samples_.row(next_ + capacity_) = samples_.row(next_) = rows.row(i);
      if (++next_ == capacity_) next_ = 0;
    }
  }

  // (count x channels), up to `ago` samples before the newest.
  auto last(int count, int ago = 0) const {
    return samples_.middleRows(next_ + capacity_ - ago - count, count);
  }

 private:
  int capacity_, next_ = 0;
  Eigen::ArrayXXf samples_;
};

}  // namespace mbica::detail
