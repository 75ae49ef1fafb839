#include "input/coherence.hpp"

#include "dsp/stft.hpp"
#include "input/frames.hpp"

namespace mbica::detail {
namespace {

constexpr double kCoherenceFrameSeconds = 0.256;  // longer than the delays between microphones
constexpr double kCoherentFromHz = 150, kCoherentToHz = 1900;
constexpr std::size_t kLeastFrames = 8, kMostFrames = 128;
// Over hundreds of bins, chance strays by about a twentieth.
constexpr float kMostByChance = 1.35f;
constexpr float kSilentMagnitude = 1e-12f;  // signals arrive at a range of one

constexpr int kFirstCoherentBin = static_cast<int>(kCoherentFromHz * kCoherenceFrameSeconds),
              kCoherentBins =
                  static_cast<int>(kCoherentToHz * kCoherenceFrameSeconds) - kFirstCoherentBin;

// By signal: (bins x frames), of unit size.
std::vector<Eigen::ArrayXXcf> phases_at(const Starts& starts, const Signals& signals,
                                        std::int64_t samples, int length, Workers& workers) {
  std::vector<Eigen::ArrayXXcf> phases(signals.size(),
                                       Eigen::ArrayXXcf(kCoherentBins, starts.size()));
  Stft(signals, samples, Window::kSine, length, length, workers)
      .visit(starts, [&](int t, Frame frame, int) {
        for (std::size_t c = 0; c < signals.size(); ++c) {
          const auto spectrum =
              Eigen::ArrayXcf::Map(frame[static_cast<int>(c)] + kFirstCoherentBin, kCoherentBins);
          phases[c].col(t) = spectrum * (spectrum.abs2().sqrt() + kSilentMagnitude).inverse();
        }
      });
  return phases;
}

// turns: (bins x frames)
float lock_of(const Eigen::ArrayXXcf& turns, int length) {
  const Fft fft(length);
  Fft::Scratch scratch = fft.make_scratch();
  Eigen::ArrayXcf mean = Eigen::ArrayXcf::Zero(fft.bins());
  mean.segment(kFirstCoherentBin, kCoherentBins) = turns.rowwise().mean();
  const Eigen::ArrayXf scales = Eigen::ArrayXf::Constant(length, 0.5f * length / kCoherentBins);
  Eigen::ArrayXf by_delay = Eigen::ArrayXf::Zero(length);
  fft.add_inverse(mean.data(), scales.data(), by_delay.data(), scratch);
  return by_delay.abs().maxCoeff();
}

}  // namespace

float lock_in_pauses(const Signals& pair, const Gate& gate, int sample_rate, Workers& workers) {
  const int length = fft_length(kCoherenceFrameSeconds * sample_rate);
  std::vector<std::pair<float, std::int64_t>> frames;
  for (const std::int64_t start : sounding_frames(gate, length, length)) {
    if (start >= 0 && start + length <= gate.samples())
      frames.emplace_back(Eigen::VectorXf::Map(pair[0] + start, length).squaredNorm(), start);
  }
  if (frames.size() < kLeastFrames) return 0;
  std::sort(frames.begin(), frames.end());
  Starts starts;
  for (std::size_t i = 0; i <= frames.size() / 4; ++i) starts.push_back(frames[i].second);
  std::sort(starts.begin(), starts.end());
  const auto phases = phases_at(starts, pair, gate.samples(), length, workers);
  const Eigen::ArrayXXcf turns = phases[1] * phases[0].conjugate();
  // Early and late, or a microphone that fails on the way could pass.
  return std::min(lock_of(turns.leftCols(turns.cols() / 2), length),
                  lock_of(turns.rightCols(turns.cols() / 2), length));
}

bool spectrum_changes(const float* signal, const Gate& gate, int sample_rate, Workers& workers) {
  // In nepers. Steady noise strays by 0.49, a street or a kitchen by up to 0.6, music by more.
  constexpr float kLeastStray = 0.63f;
  const int length = fft_length(kCoherenceFrameSeconds * sample_rate);
  const Starts starts = at_most(sounding_frames(gate, length, length), kMostFrames);
  Eigen::ArrayXXf levels(kCoherentBins, starts.size());
  Stft({signal}, gate.samples(), Window::kSine, length, length, workers)
      .visit(starts, [&](int t, Frame frame, int) {
        levels.col(t) =
            (Eigen::ArrayXcf::Map(frame[0] + kFirstCoherentBin, kCoherentBins).abs2().sqrt() +
             kSilentMagnitude)
                .log();
      });
  const Eigen::ArrayXf usual = levels.rowwise().mean();
  return (levels.colwise() - usual).abs().mean() > kLeastStray;
}

std::vector<bool> find_sharing(const Signals& signals, const std::vector<int>& doubtful,
                               const std::function<bool(int, int)>& is_same_feed, const Gate& gate,
                               int sample_rate, Workers& workers) {
  std::vector<bool> shares(signals.size(), true);
  const int length = fft_length(kCoherenceFrameSeconds * sample_rate);
  const Starts starts =
      doubtful.empty() ? Starts{} : at_most(sounding_frames(gate, length, length), kMostFrames);
  if (starts.size() < kLeastFrames) return shares;

  const auto phases = phases_at(starts, signals, gate.samples(), length, workers);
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
