#pragma once

#include <Eigen/Core>
#include <cstdint>

#include "mbica/options.hpp"

namespace mbica::detail {

Eigen::ArrayXf make_window(Window window, int length);

// The loops on each side of an STFT's transforms, for Python's STFT and the C++ layer's alike.
// Zeros lie before and after the signal, so a frame may start at a negative sample.
class Framing {
 public:
  Framing(Window window, int length, int hop, std::int64_t samples);

  int length() const { return static_cast<int>(analysis_.size()); }
  int hop() const { return hop_; }
  std::int64_t samples() const { return samples_; }

  void cut(const float* signal, std::int64_t start, float* frame) const;

  // Undoes `cut` exactly, given the frames that start at hop - length, 2 hop - length, and so on.
  void add(const float* frame, std::int64_t start, float* signal) const;

 private:
  Eigen::ArrayXf analysis_, synthesis_;
  int hop_;
  std::int64_t samples_;
};

}  // namespace mbica::detail
