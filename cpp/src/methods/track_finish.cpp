#include "methods/track_finish.hpp"

#include <algorithm>

#include "base/draws.hpp"
#include "dsp/stft.hpp"
#include "scene/microphones.hpp"

namespace mbica::detail {
namespace {

constexpr double kFinishFrameSeconds = 0.064;
constexpr float kBleedMargin = 2;  // a bin's level strays from the mean
constexpr int kBandBins = 8;
constexpr int kRumbleBins = 3;  // under 40 Hz, where an offset would pass for a tone
constexpr int kPhasePlaces = 8191;
constexpr std::size_t kPauseFrames = 16;     // the quietest; a second
constexpr float kSilentTrackPower = 1e-12f;  // signals arrive at unit power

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
  return powers.rowwise().sum() / std::max<float>(1, count) + kSilentTrackPower;
}

// Of unit size. Each frame takes them from another place on.
Eigen::ArrayXcf random_phases(int count) {
  Draws draws;
  Eigen::ArrayXcf phases(count);
  for (auto& phase : phases)
    phase = std::polar(1.0f, 2 * static_cast<float>(EIGEN_PI) * draws.next());
  return phases;
}

Eigen::ArrayXf powers_of(const std::complex<float>* spectrum, Eigen::Index bins) {
  Eigen::ArrayXf powers(bins);
  for (Eigen::Index k = 0; k < bins; ++k)
    powers[k] = spectrum[k].real() * spectrum[k].real() + spectrum[k].imag() * spectrum[k].imag();
  return powers;
}

// (bins x tracks)
Eigen::ArrayXXf powers_of(Frame frame, int bins, int tracks) {
  Eigen::ArrayXXf powers(bins, tracks);
  for (int i = 0; i < tracks; ++i) powers.col(i) = powers_of(frame[i], bins);
  return powers;
}

// Each bin's with those of its two neighbours.
Eigen::ArrayXXf widened(const Eigen::ArrayXXf& powers) {
  const Eigen::Index inner = powers.rows() - 1;
  Eigen::ArrayXXf sums = powers + kSilentTrackPower;
  sums.topRows(inner) += powers.bottomRows(inner);
  sums.bottomRows(inner) += powers.topRows(inner);
  return sums;
}

// The means. The last few bins belong to no band.
Eigen::ArrayXf by_band(const Eigen::Ref<const Eigen::ArrayXf>& values) {
  return Eigen::Array<float, kBandBins, Eigen::Dynamic>::Map(values.data(), kBandBins,
                                                             values.size() / kBandBins)
      .colwise()
      .mean();
}

// Turns down the bands that are louder than they were, and makes good any tone that they have lost.
void even_out(const Eigen::ArrayXf& was, const Eigen::ArrayXf& tone,
              const std::complex<float>* phases, std::complex<float>* spectrum) {
  const Eigen::ArrayXf is = powers_of(spectrum, was.size()), had = by_band(was), has = by_band(is),
                       gains = (has > had).select(had / has, 1).sqrt();
  for (int band = 0; band < gains.size(); ++band) {
    for (int k = band * kBandBins; k < (band + 1) * kBandBins; ++k) spectrum[k] *= gains[band];
  }
  if (tone.size() == 0) return;
  // Only as far as the band had it, so a gate's silence stays.
  const Eigen::ArrayXf lacks =
      (by_band(was / tone).min(1.0f) - by_band(is / tone)).min((had - has) / by_band(tone));
  for (int band = 0; band < lacks.size(); ++band) {
    if (lacks[band] <= 0) continue;
    // Unrelated frames overlap to half the power that a signal's own do.
    const int first = band * kBandBins;
    const Eigen::Array<float, kBandBins, 1> sizes =
        (2 * lacks[band] * tone.segment<kBandBins>(first)).sqrt();
    for (int k = band == 0 ? kRumbleBins : 0; k < kBandBins; ++k)
      spectrum[first + k] += sizes[k] * phases[first + k];
  }
}

}  // namespace

Eigen::ArrayXXf measure_tones(const Signals& signals, std::int64_t samples, int sample_rate,
                              Workers& workers) {
  const int length = fft_length(kFinishFrameSeconds * sample_rate);
  Eigen::ArrayXXf tones(length / 2 + 1, signals.size());
  for (int i = 0; i < tones.cols(); ++i)
    tones.col(i) = measure_pauses(signals[i], samples, length, workers);
  return tones;
}

void finish_tracks(const Signals& before, const Rows<float>& after, const Eigen::MatrixXf& even,
                   const Eigen::ArrayXXf& tones, int sample_rate, Rows<float>& finished,
                   Workers& workers) {
  const int length = fft_length(kFinishFrameSeconds * sample_rate), bins = length / 2 + 1,
            tracks = static_cast<int>(before.size());
  Signals signals = before;
  for (int i = 0; i < tracks; ++i) signals.push_back(after[i]);
  const Eigen::ArrayXcf phases = random_phases(bins + kPhasePlaces);
  const int hop = length / 2;
  const Framing framing(Window::kSine, length, hop, after.length());
  struct Past {
    Framing::Scratch scratch;
    std::int64_t index = -1;  // of the frame whose powers these are
    Eigen::ArrayXXf powers{};
  };
  std::vector<Past> pasts(workers.count());
  for (Past& past : pasts) past = {framing.make_scratch()};
  const auto finish = [&](std::int64_t index, Frame frame, OutputFrame out, int worker) {
    Past& past = pasts[worker];
    // A worker's frames come in runs, so it has mostly just seen the one before.
    if (const std::int64_t earlier = std::max<std::int64_t>(0, index - 1); past.index != earlier) {
      for (int i = 0; i < tracks; ++i)
        framing.analyse(before[i], (earlier + 1) * hop - length, out[i], past.scratch);
      past.powers = widened(powers_of({out.first, out.stride}, bins, tracks));
    }
    const Eigen::ArrayXXf raw_powers = powers_of(frame, bins, tracks), powers = widened(raw_powers),
                          lingering = powers + kLingering * past.powers;
    past.index = index;
    past.powers = powers;
    for (int i = 0; i < tracks; ++i) {
      const Eigen::ArrayXf bleed = lingering.matrix() * even.row(i).transpose();
      const auto over_bleed = powers.col(i) / (kBleedMargin * bleed + kSilentTrackPower);
      const Eigen::ArrayXf taken = (1 + over_bleed.min(1e4f).square().square()).inverse();
      std::copy_n(frame[i], bins, out[i]);
      for (int k = 0; k < bins - bins % kBandBins; ++k)
        out[i][k] += taken[k] * (frame[tracks + i][k] - frame[i][k]);
      even_out(raw_powers.col(i), tones.size() > 0 ? tones.col(i).eval() : Eigen::ArrayXf(),
               &phases[(index * tracks + i) * 2654435761 % kPhasePlaces], out[i]);
    }
  };
  Stft(signals, after.length(), Window::kSine, length, hop, workers)
      .filter(finish, tracks, finished);
}

}  // namespace mbica::detail
