#include "fft.hpp"

#include <cmath>
#include <unsupported/Eigen/FFT>

namespace mbica::detail {

struct Fft::Engine : Eigen::FFT<float> {};

Fft::Fft(int length) : samples(Eigen::ArrayXf::Zero(length)), engine_(std::make_unique<Engine>()) {
  engine_->SetFlag(Engine::HalfSpectrum);
  // Eigen builds its tables on first use.
  Eigen::ArrayXcf spectrum(bins());
  forward(spectrum.data());
  inverse(spectrum.data());
}

Fft::Fft(Fft&&) noexcept = default;
Fft::~Fft() = default;

void Fft::forward(std::complex<float>* spectrum) {
  engine_->fwd(spectrum, samples.data(), samples.size());
}

void Fft::inverse(const std::complex<float>* spectrum) {
  engine_->inv(samples.data(), spectrum, samples.size());
}

int fast_length(double samples) {
  const auto is_smooth = [](int number) {
    for (const int prime : {2, 3, 5}) {
      while (number % prime == 0) number /= prime;
    }
    return number == 1;
  };
  int below = std::max(1, static_cast<int>(samples / 4)), above = below + 1;
  while (!is_smooth(below)) --below;
  while (!is_smooth(above)) ++above;
  return 4 * (samples - 4 * below <= 4 * above - samples ? below : above);
}

int fastest_length(double samples) {
  int unit = 4;
  while (16 * unit < samples) unit *= 2;
  int best = 8 * unit;
  for (const int factor : {9, 10, 12, 15, 16}) {
    if (std::abs(factor * unit - samples) < std::abs(best - samples)) best = factor * unit;
  }
  return best;
}

}  // namespace mbica::detail
