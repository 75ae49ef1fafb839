#include "input/coherence.hpp"

#include "dsp/stft.hpp"
#include "input/frames.hpp"

namespace mbica::detail {
namespace {

constexpr double kFrameSeconds = 0.256;  // longer than the delays between microphones
constexpr double kLowestHz = 150, kHighestHz = 1900;
constexpr std::size_t kLeastFrames = 8, kMostFrames = 128;
// Over hundreds of bins, chance strays by about a twentieth.
constexpr float kMostByChance = 1.35f;
constexpr float kSilentMagnitude = 1e-12f;  // signals arrive at a range of one

}  // namespace

std::vector<bool> find_sharing(const Signals& signals, const std::vector<int>& doubtful,
                               const std::function<bool(int, int)>& is_same_feed, const Gate& gate,
                               int sample_rate, Workers& workers) {
  std::vector<bool> shares(signals.size(), true);
  const int length = fft_length(kFrameSeconds * sample_rate);
  const Starts starts =
      doubtful.empty() ? Starts{} : at_most(sounding_frames(gate, length, length), kMostFrames);
  if (starts.size() < kLeastFrames) return shares;

  const int first = static_cast<int>(kLowestHz * kFrameSeconds),
            bins = static_cast<int>(kHighestHz * kFrameSeconds) - first;
  std::vector<Eigen::ArrayXXcf> phases(signals.size(), Eigen::ArrayXXcf(bins, starts.size()));
  Stft(signals, gate.samples(), Window::kSine, length, length, workers)
      .visit(starts, [&](int t, Frame frame, int) {
        for (std::size_t c = 0; c < signals.size(); ++c) {
          const auto spectrum = Eigen::ArrayXcf::Map(frame[static_cast<int>(c)] + first, bins);
          phases[c].col(t) = spectrum * (spectrum.abs2().sqrt() + kSilentMagnitude).inverse();
        }
      });
  for (const int c : doubtful) {
    shares[c] = std::any_of(phases.begin(), phases.end(), [&](const Eigen::ArrayXXcf& other) {
      if (&other == &phases[c] || is_same_feed(c, static_cast<int>(&other - phases.data())))
        return false;
      // Random phases add up to the root of their number.
      const Eigen::ArrayXXcf turns = phases[c] * other.conjugate();
      return turns.rowwise().sum().abs2().sum() > kMostByChance * turns.abs2().sum() + 1;
    });
  }
  return shares;
}

}  // namespace mbica::detail
