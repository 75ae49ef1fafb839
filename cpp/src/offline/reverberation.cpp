#include "offline/reverberation.hpp"

#include <Eigen/Core>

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
  float power;
  float spread;  // 0 if the two frames are parallel, 1 if orthogonal and equally strong
};

}  // namespace

double measure_reverberation(const Signals& rows, const Gate& gate, int sample_rate,
                             Workers& workers) {
  const int length = fft_length(kProbeSeconds * sample_rate);
  Starts firsts = calm_frames(gate, length, length / 2), both;
  firsts.pop_back();  // its partner could lie past the end
  for (const std::int64_t start : at_most(firsts, kProbePairs))
    both.insert(both.end(), {start, start + length / 2});
  Stft stft({rows.front(), rows.back()}, gate.samples(), Window::kSine, length, length / 2,
            workers);
  // (frames x bins), of each microphone
  const int bins = std::min(kEndProbedBin, stft.bins()) - kFirstProbedBin;
  Eigen::ArrayXXcd left(both.size(), bins), right(both.size(), bins);
  stft.visit(both, [&](int t, Frame frame, int) {
    for (int k = 0; k < bins; ++k)
      left(t, k) = frame[0][kFirstProbedBin + k], right(t, k) = frame[1][kFirstProbedBin + k];
  });

  std::vector<FramePair> pairs;
  pairs.reserve(left.size() / 2);
  Eigen::ArrayXcd a, b;
  for (int k = 0; k < bins; ++k) {
    // Whitening makes the measure blind to the spacing of the microphones.
    const double first = left.col(k).abs2().sum(), second = right.col(k).abs2().sum(),
                 loading = kProbeLoading * (first + second) + kNearZero;
    const std::complex<double> cross = left.col(k).matrix().dot(right.col(k).matrix());
    const double novel = second + loading - std::norm(cross) / (first + loading);
    a = left.col(k) * (1 / std::sqrt(first + loading));
    b = (right.col(k) - cross / (first + loading) * left.col(k)) * (1 / std::sqrt(novel));
    for (int t = 0; t < a.size(); t += 2) {
      const double power = a.segment<2>(t).abs2().sum() + b.segment<2>(t).abs2().sum() + kNearZero;
      const double area = std::norm(a[t] * b[t + 1] - b[t] * a[t + 1]);
      pairs.push_back({static_cast<float>(power), static_cast<float>(4 * area / (power * power))});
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
