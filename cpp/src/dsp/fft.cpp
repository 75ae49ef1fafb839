#include "dsp/fft.hpp"

#include <cmath>

namespace mbica::detail {
namespace {

constexpr int kLengthUnit = 2 * kLanes;
// The kernels read and write up to a square of lanes past the end.
constexpr int kSlack = kLanes * kLanes;

bool is_smooth(int number) {
  for (const int prime : {2, 3, 5}) {
    while (number % prime == 0) number /= prime;
  }
  return number == 1;
}

int next_smooth(int number) {
  while (!is_smooth(number)) ++number;
  return number;
}

std::complex<double> root_of_unity(double power, double order) {
  return std::polar(1.0, -2 * static_cast<double>(EIGEN_PI) * power / order);
}

// The first `count` powers of `root`. In double, the recursion stays exact to a float.
void write_powers(std::complex<double> root, int count, int stride, float* re, float* im) {
  std::complex<double> power = 1;
  for (std::ptrdiff_t i = 0; i < count; ++i, power *= root) {
    re[i * stride] = static_cast<float>(power.real());
    im[i * stride] = static_cast<float>(power.imag());
  }
}

Rows<float> zeroed_rows(int count, int points) {
  // The odd multiple of kLanes keeps the rows out of each other's cache sets.
  Rows<float> rows(count, points + kSlack + 3 * kLanes);
  std::fill(rows.begin(), rows.end(), 0.0f);
  return rows;
}

int count_points(int length) {
  if (length % kLengthUnit == 0 && is_smooth(length)) return length / 2;
  return kLanes * next_smooth(ceil_div(2 * length, kLanes));
}

}  // namespace

Fft::Fft(int length)
    : kernels_(choose_kernels()),
      length_(length),
      points_(count_points(length)),
      roots_(zeroed_rows(6, points_)),
      tables_{points_ / kLanes,
              {roots_[0], roots_[1]},
              {roots_[2], roots_[3]},
              {roots_[4], roots_[5]}} {
  write_powers(root_of_unity(1, tables_.rows), tables_.rows, 1, roots_[0], roots_[1]);
  for (int lane = 0; lane < kLanes; ++lane) {
    write_powers(root_of_unity(lane, points_), tables_.rows, kLanes, roots_[2] + lane,
                 roots_[3] + lane);
  }
  write_powers(root_of_unity(1, 2 * points_), points_ / 2 + kLanes, 1, roots_[4], roots_[5]);
  if (2 * points_ != length) prepare_chirp();
}

Fft::Scratch Fft::make_scratch() const { return zeroed_rows(4, points_); }

// With c[n] = exp(-pi i n^2 / length), a transform is c times the convolution of c x with conj c.
void Fft::prepare_chirp() {
  chirp_.resize(length_);
  Scratch scratch = make_scratch();
  for (std::int64_t n = 0; n < length_; ++n) {
    chirp_[n] = Complex(root_of_unity(n * n % (2 * length_), 2 * length_));
    for (const std::int64_t at : {n, (points_ - n) % points_}) {
      scratch[0][at] = chirp_[n].real() / points_;
      scratch[1][at] = -chirp_[n].imag() / points_;
    }
  }
  const Split spectrum =
      kernels_.complex_fft(tables_, {scratch[0], scratch[1]}, {scratch[2], scratch[3]});
  chirp_spectrum_.resize(points_);
  for (int k = 0; k < points_; ++k) chirp_spectrum_[k] = {spectrum.re[k], spectrum.im[k]};
}

template <class Value>
Split Fft::convolve_with_chirp(Value value, Scratch& scratch) const {
  const Split first{scratch[0], scratch[1]}, second{scratch[2], scratch[3]};
  for (int n = 0; n < points_; ++n) {
    const Complex turned = n < length_ ? value(n) * chirp_[n] : 0.0f;
    first.re[n] = turned.real();
    first.im[n] = turned.imag();
  }
  const Split z = kernels_.complex_fft(tables_, first, second);
  for (int k = 0; k < points_; ++k) {
    const Complex product = Complex(z.re[k], z.im[k]) * chirp_spectrum_[k];
    z.re[k] = product.real();
    z.im[k] = product.imag();
  }
  const Split back = kernels_.complex_fft(tables_, {z.im, z.re}, z.re == first.re ? second : first);
  return {back.im, back.re};
}

void Fft::forward(const float* samples, const float* window, Complex* spectrum,
                  Scratch& scratch) const {
  if (is_direct()) {
    return kernels_.real_fft(tables_, samples, window, {scratch[0], scratch[1]},
                             {scratch[2], scratch[3]}, reinterpret_cast<float*>(spectrum));
  }
  const Split z = convolve_with_chirp([&](int n) { return samples[n] * window[n]; }, scratch);
  for (int k = 0; k < bins(); ++k) spectrum[k] = chirp_[k] * Complex(z.re[k], z.im[k]);
}

void Fft::add_inverse(const Complex* spectrum, const float* window, float* samples,
                      Scratch& scratch) const {
  if (is_direct()) {
    return kernels_.add_real_ifft(tables_, reinterpret_cast<const float*>(spectrum), window,
                                  {scratch[0], scratch[1]}, {scratch[2], scratch[3]}, samples);
  }
  const Split z = convolve_with_chirp(
      [&](int k) { return k < bins() ? std::conj(spectrum[k]) : spectrum[length_ - k]; }, scratch);
  for (int n = 0; n < length_; ++n) {
    samples[n] += window[n] * (chirp_[n] * Complex(z.re[n], z.im[n])).real() / length_;
  }
}

int fft_length(double samples) {
  int below = std::max(1, static_cast<int>(samples / kLengthUnit));
  const int above = next_smooth(below + 1);
  while (!is_smooth(below)) --below;
  return kLengthUnit * (2 * samples <= kLengthUnit * (below + above) ? below : above);
}

int coarse_fft_length(double samples) {
  int unit = 4;
  while (16 * unit < samples) unit *= 2;
  int best = 8 * unit;
  for (const int factor : {9, 10, 12, 15, 16}) {
    if (std::abs(factor * unit - samples) < std::abs(best - samples)) best = factor * unit;
  }
  return best;
}

}  // namespace mbica::detail
