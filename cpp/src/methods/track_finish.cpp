#include "methods/track_finish.hpp"

#include <algorithm>

#include "base/draws.hpp"
#include "dsp/stft.hpp"

namespace mbica::detail {
namespace {

constexpr double kFrameSeconds = 0.064;
constexpr float kBleedMargin = 2;  // a bin's level strays from the mean
constexpr int kBandBins = 8;
constexpr std::size_t kPauseFrames = 16;  // the quietest; a second
constexpr float kSilentPower = 1e-12f;    // signals arrive at unit power

// The power in each bin.
Eigen::ArrayXf measure_pauses(const float* signal, std::int64_t samples, int length,
                              Workers& workers) {
  std::vector<std::pair<float, std::int64_t>> frames;
  for (std::int64_t start = 0; start + length <= samples; start += length) {
    // By differences, or rumble alone would decide it.
    const auto frame = Eigen::ArrayXf::Map(signal + start, length);
    frames.emplace_back((frame.tail(length - 1) - frame.head(length - 1)).square().sum(), start);
  }
  std::sort(frames.begin(), frames.end());
  // The very quietest may be fades.
  const std::size_t count = std::min(kPauseFrames, ceil_div<std::size_t>(frames.size(), 16));
  Starts starts;
  for (std::size_t i = count / 4; i < count + count / 4; ++i) starts.push_back(frames[i].second);
  Eigen::ArrayXXf powers(length / 2 + 1, starts.size());
  Stft({signal}, samples, Window::kSine, length, length, workers)
      .visit(starts, [&](int t, Frame frame, int) {
        powers.col(t) = Eigen::ArrayXcf::Map(frame[0], powers.rows()).abs2();
      });
  return powers.rowwise().sum() / std::max<float>(1, count) + kSilentPower;
}

// Of unit size. Each frame takes them from another place on.
Eigen::ArrayXcf random_phases(int count) {
  Draws draws;
  Eigen::ArrayXcf phases(count);
  for (auto& phase : phases)
    phase = std::polar(1.0f, 2 * static_cast<float>(EIGEN_PI) * draws.next());
  return phases;
}

}  // namespace

void finish_tracks(const Signals& before, const Rows<float>& after, const Eigen::MatrixXf& even,
                   bool fill, int sample_rate, Rows<float>& finished, Workers& workers) {
  const int length = fft_length(kFrameSeconds * sample_rate), bins = length / 2 + 1,
            tracks = static_cast<int>(before.size());
  Signals signals = before;
  std::vector<Eigen::ArrayXf> tones, amplitudes;
  for (int i = 0; i < tracks; ++i) {
    signals.push_back(after[i]);
    const Eigen::ArrayXf tone = measure_pauses(before[i], after.length(), length, workers);
    tones.push_back(tone);
    // Unrelated frames overlap to half the power that a signal's own do.
    amplitudes.push_back((2 * tone).sqrt() * fill);
  }
  constexpr int kPlaces = 8191;
  const Eigen::ArrayXcf phases = random_phases(bins + kPlaces);
  const auto finish = [&](std::int64_t index, Frame frame, OutputFrame out, int) {
    Eigen::ArrayXXf powers(bins, tracks);
    for (int i = 0; i < tracks; ++i) {
      const Eigen::ArrayXf own = Eigen::ArrayXcf::Map(frame[i], bins).abs2();
      powers.col(i) = own + kSilentPower;
      powers.col(i).head(bins - 1) += own.tail(bins - 1);
      powers.col(i).tail(bins - 1) += own.head(bins - 1);
    }
    for (int i = 0; i < tracks; ++i) {
      const auto raw = Eigen::ArrayXcf::Map(frame[i], bins);
      const Eigen::ArrayXf
          most_bleed =
              kBleedMargin * (powers.matrix() * even.row(i).transpose()).array() + kSilentPower,
          taken = (1 + (powers.col(i) / most_bleed).min(1e4f).square().square()).inverse();
      const Eigen::ArrayXcf rough =
          raw + taken * (Eigen::ArrayXcf::Map(frame[tracks + i], bins) - raw);
      const Eigen::ArrayXf was = raw.abs2(), is = rough.abs2();
      const auto noise = phases.segment((index * tracks + i) * 2654435761 % kPlaces, bins);
      for (int first = 0; first < bins; first += kBandBins) {
        const auto band = Eigen::seqN(first, std::min(kBandBins, bins - first));
        const auto tone = tones[i](band);
        // The tone is made good only as far as the band had it, so a gate's silence stays.
        const float had = was(band).sum(), has = is(band).sum(),
                    tone_before = std::min((was(band) / tone).mean(), 1.0f),
                    lacks =
                        std::min(tone_before - (is(band) / tone).mean(), (had - has) / tone.sum());
        auto own = Eigen::ArrayXcf::Map(out[i], bins)(band);
        own = rough(band) * (has > had ? std::sqrt(had / has) : 1);
        if (lacks > 0) own += noise(band) * (std::sqrt(lacks) * amplitudes[i](band));
      }
    }
  };
  Stft(signals, after.length(), Window::kSine, length, length / 2, workers)
      .filter(finish, tracks, finished);
}

}  // namespace mbica::detail
