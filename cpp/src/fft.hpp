#pragma once

#include <Eigen/Core>
#include <complex>
#include <memory>

namespace mbica::detail {

// A real FFT of one length. After construction it does not allocate.
class Fft {
 public:
  explicit Fft(int length);
  Fft(Fft&&) noexcept;
  ~Fft();

  int bins() const { return static_cast<int>(samples.size()) / 2 + 1; }
  void forward(std::complex<float>* spectrum);        // of `samples`
  void inverse(const std::complex<float>* spectrum);  // into `samples`

  Eigen::ArrayXf samples;

 private:
  struct Engine;
  std::unique_ptr<Engine> engine_;
};

// The nearest multiple of four with no prime factor above five: FFTs are fast at those.
int fast_length(double samples);

// The nearest of 8, 9, 10, 12 or 15 times a power of two: coarser, and faster still.
int fastest_length(double samples);

}  // namespace mbica::detail
