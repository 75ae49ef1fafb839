#pragma once

#include <Eigen/Core>
#include <complex>

#include "base/buffer.hpp"
#include "kernels/kernels.hpp"

namespace mbica::detail {

// A windowed real FFT of one length. Calls do not allocate, and may run at once, each with its own
// scratch. A length that is not a fft_length() takes Bluestein's route, a few times as long.
class Fft {
 public:
  using Complex = std::complex<float>;
  using Scratch = Rows<float>;

  explicit Fft(int length);

  int length() const { return length_; }
  int bins() const { return length_ / 2 + 1; }
  Scratch make_scratch() const;

  void forward(const float* samples, const float* window, Complex* spectrum,
               Scratch& scratch) const;
  // Adds the inverse, times the window, to the samples.
  void add_inverse(const Complex* spectrum, const float* window, float* samples,
                   Scratch& scratch) const;

 private:
  bool is_direct() const { return chirp_.size() == 0; }
  void prepare_chirp();
  template <class Value>
  Split convolve_with_chirp(Value value, Scratch& scratch) const;

  const Kernels& kernels_;
  int length_, points_;  // points: of the complex transform behind it
  Rows<float> roots_;
  FftTables tables_;
  Eigen::ArrayXcf chirp_, chirp_spectrum_;
};

// The nearest multiple of 32 with no prime factor above five.
int fft_length(double samples);

// The nearest of 8, 9, 10, 12 or 15 times a power of two.
int coarse_fft_length(double samples);

}  // namespace mbica::detail
