// Two microphones blend three who speak at once, and the blends of a moment look like two talkers.
// But each direct sound keeps its own delay.
#pragma once

#include <Eigen/Core>

namespace mbica::detail {

// Gathers, window by window, whether each of three delays leads now and then in every two seconds.
// An echo never leads its source, and somebody who moves has one place at a time.
class ThirdTalker {
 public:
  // correlations: (lags x moments), between the two microphones.
  void add(const Eigen::ArrayXXf& correlations);
  bool is_heard() const;

 private:
  float leads_ = 0, moments_ = 0;
};

}  // namespace mbica::detail
