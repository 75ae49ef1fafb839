#include <random>

#include "dsp/declipping.hpp"
#include "dsp/fft.hpp"
#include "testing.hpp"

using namespace mbica::detail;

TEST_CASE("the FFT equals the sum that defines it, and allocates nothing") {
  for (const int length : {16, 32, 97, 160, 480, 1024}) {
    const Fft fft(length);
    Fft::Scratch scratch = fft.make_scratch();
    const Eigen::ArrayXf samples = Eigen::ArrayXf::Random(length),
                         window = Eigen::ArrayXf::Random(length);
    Eigen::ArrayXcf spectrum(fft.bins());
    Eigen::ArrayXf sum = samples;
    const std::size_t before = allocations();
    fft.forward(samples.data(), window.data(), spectrum.data(), scratch);
    fft.add_inverse(spectrum.data(), window.data(), sum.data(), scratch);
    const std::size_t after = allocations();
    CHECK(after == before);
    CHECK((sum - samples * (1 + window.square())).abs().maxCoeff() < 1e-5);
    for (int k = 0; k < fft.bins(); ++k) {
      std::complex<double> expected = 0;
      for (int n = 0; n < length; ++n) {
        expected += double{samples[n]} * window[n] *
                    std::polar(1.0, -2 * double{EIGEN_PI} * k * n / length);
      }
      CHECK(std::abs(std::complex<double>(spectrum[k]) - expected) < 2e-5);
    }
  }
}

TEST_CASE("declipping gives a chord back its peaks, and touches nothing else") {
  const Eigen::ArrayXf time = Eigen::ArrayXf::LinSpaced(8000, 0, 7999);
  const Eigen::ArrayXf chord =
      (0.11f * time).sin() + 0.7f * (0.29f * time).sin() + 0.4f * (0.83f * time).cos();
  const Eigen::ArrayXf clipped = chord.max(-1.6f).min(1.5f);
  Eigen::ArrayXf mended = clipped;
  for (const Peak& peak : find_lost_peaks(clipped.data(), 8000, 1000, 7000, -1.6f, 1.5f, 16000)) {
    CHECK(clipped[peak.sample] != chord[peak.sample]);
    mended[peak.sample] += peak.excess;
  }
  CHECK((clipped - chord).segment(1000, 6000).abs().maxCoeff() > 0.5);
  CHECK((mended - chord).segment(1000, 6000).abs().maxCoeff() < 0.06);
}
