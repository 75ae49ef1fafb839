#pragma once

#include <Eigen/Core>
#include <cstdint>
#include <vector>

#include "dsp/fft.hpp"
#include "mbica/options.hpp"

namespace mbica::detail {

using Starts = std::vector<std::int64_t>;  // each frame's first sample, which may be negative
using Signals = std::vector<const float*>;

// One frame's spectra, a row for each signal.
template <class Complex>
struct FrameOf {
  Complex* first;
  std::ptrdiff_t stride;
  Complex* operator[](int signal) const { return first + signal * stride; }
};
using Frame = FrameOf<const std::complex<float>>;
using OutputFrame = FrameOf<std::complex<float>>;

// As the kernels take them.
inline const float* floats(const std::complex<float>* values) {
  return reinterpret_cast<const float*>(values);
}
inline float* floats(std::complex<float>* values) { return reinterpret_cast<float*>(values); }
inline SpectrumRows<const float> floats(Frame frame) {
  return {floats(frame.first), 2 * frame.stride};
}
inline SpectrumRows<float> floats(OutputFrame frame) {
  return {floats(frame.first), 2 * frame.stride};
}

Eigen::ArrayXf make_window(Window window, int length);

// Those that reach into the signal, so that they add up to it.
Starts all_frames(int length, int hop, std::int64_t samples);

// One frame of an STFT, there and back, for Python's STFT and the C++ layer's alike.
// Zeros lie before and after the signal, so a frame may start at a negative sample.
class Framing {
 public:
  struct Scratch {
    Fft::Scratch fft;
    Eigen::ArrayXf edge_frame;
  };

  Framing(Window window, int length, int hop, std::int64_t samples);

  int length() const { return fft_.length(); }
  int bins() const { return fft_.bins(); }
  int hop() const { return hop_; }
  std::int64_t samples() const { return samples_; }
  // Calls may run at once, each with its own.
  Scratch make_scratch() const { return {fft_.make_scratch(), Eigen::ArrayXf(length())}; }

  void analyse(const float* signal, std::int64_t start, Fft::Complex* spectrum,
               Scratch& scratch) const;

  // Undoes `analyse`, given all frames.
  void add(const Fft::Complex* spectrum, std::int64_t start, float* signal, Scratch& scratch) const;

 private:
  Fft fft_;
  Eigen::ArrayXf analysis_, synthesis_;
  int hop_;
  std::int64_t samples_;
};

}  // namespace mbica::detail
