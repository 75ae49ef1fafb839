#include "offline/reverberation.hpp"

#include <Eigen/Dense>

#include "base/floors.hpp"
#include "dsp/stft.hpp"
#include "input/frames.hpp"

namespace mbica::detail {
namespace {

// Most of a voice's power lies here, above the hum.
constexpr int kFirstProbedBin = static_cast<int>(150 * kProbeSeconds);
constexpr int kEndProbedBin = static_cast<int>(2000 * kProbeSeconds);
constexpr int kProbePairs = 64;
constexpr double kQuantile = 0.3;
constexpr double kProbeLoading = 1e-10;  // of the trace: 100 dB down

struct FramePair {
  double power;
  double spread;  // 0 if the two frames are parallel, 1 if orthogonal and equally strong
};

}  // namespace

double measure_reverberation(const Recording& recording, int sample_rate, Workers& workers) {
  const int length = fft_length(kProbeSeconds * sample_rate);
  Starts firsts = calm_frames(recording.gate, length, length / 2), both;
  firsts.pop_back();  // its partner could lie past the end
  for (const std::int64_t start : at_most(firsts, kProbePairs))
    both.insert(both.end(), {start, start + length / 2});
  const Signals rows = recording.rows_of(recording.usable());
  Stft stft({rows.front(), rows.back()}, recording.samples(), Window::kSine, length, length / 2,
            workers);
  Rows<std::complex<float>> spectra(both.size(), 2 * stft.bins());
  stft.visit(both,
             [&](int t, Frame frame, int) { std::copy_n(frame[0], 2 * stft.bins(), spectra[t]); });

  std::vector<FramePair> pairs;
  Eigen::Matrix2Xcd frames(2, both.size());
  for (int k = kFirstProbedBin; k < std::min(kEndProbedBin, stft.bins()); ++k) {
    for (int t = 0; t < frames.cols(); ++t)
      frames.col(t) << spectra[t][k], spectra[t][stft.bins() + k];
    // Whitening makes the measure blind to the spacing of the microphones.
    Eigen::Matrix2cd covariance = frames.lazyProduct(frames.adjoint());
    covariance.diagonal().array() += kProbeLoading * covariance.trace().real() + kNearZero;
    const Eigen::Matrix2cd whitener = Eigen::Matrix2cd(covariance.llt().matrixL()).inverse();
    for (int t = 0; t < frames.cols(); t += 2) {
      const Eigen::Matrix2cd pair = whitener * frames.middleCols<2>(t);
      const double power = pair.squaredNorm() + kNearZero;
      pairs.push_back({power, 4 * std::norm(pair.determinant()) / (power * power)});
    }
  }

  // The weaker half holds more noise than echo.
  const auto middle = pairs.begin() + pairs.size() / 2;
  std::nth_element(pairs.begin(), middle, pairs.end(),
                   [](auto a, auto b) { return a.power > b.power; });
  const auto chosen =
      pairs.begin() + static_cast<std::ptrdiff_t>(kQuantile * (middle - pairs.begin()));
  std::nth_element(pairs.begin(), chosen, middle,
                   [](auto a, auto b) { return a.spread < b.spread; });
  return chosen->spread;
}

}  // namespace mbica::detail
