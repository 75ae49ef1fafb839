#include "methods/third_talker.hpp"

#include <array>

#include "base/floors.hpp"
#include "base/quantile.hpp"
#include "input/frames.hpp"
#include "scene/network.hpp"
#include "scene/voicing.hpp"

namespace mbica::detail {
namespace {

// The network is fitted to these, so a change needs scripts/refit.
constexpr int kFirstOnsetBin = 6, kOnsetBins = 132;  // 100 Hz to 2.2 kHz
constexpr float kOnsetRise = 2, kOnsetOverFloor = 4;
constexpr int kAround[][2] = {{0, 0}, {0, -1}, {0, -2}, {0, -3}, {0, 1},
                              {0, 2}, {-1, 0}, {1, 0},  {-2, 0}, {2, 0}};  // bins, frames
constexpr int kOnsetCues = 29;
constexpr float kUsualOnsets = 16, kUnheardFrames = 10;

constexpr float kThirdOdds = 2;  // as a logit: two at once are commoner than three

using Pair = std::array<Eigen::ArrayXXcf, 2>;  // (bins x frames), of each output

int onset_frame_length(int sample_rate) { return fft_length(kListeningSeconds * sample_rate); }

Pair analyse_pair(const Signals& pair, std::int64_t samples, const Starts& starts, int length,
                  Workers& workers) {
  Pair spectra;
  spectra.fill(Eigen::ArrayXXcf::Zero(kOnsetBins, starts.size()));
  const int bins = std::clamp(length / 2 - kFirstOnsetBin, 0, kOnsetBins);
  Stft(pair, samples, Window::kSine, length, length / 2, workers)
      .visit(starts, [&](int t, Frame frame, int) {
        for (const int n : {0, 1}) std::copy_n(frame[n] + kFirstOnsetBin, bins, &spectra[n](0, t));
      });
  return spectra;
}

Table through(const Layer& layer, const Table& inputs) {
  Table found(inputs.rows(), layer.outputs());
  layer.apply(choose_kernels(), inputs.data(), {found.data(), found.rows(), found.cols()});
  return found;
}

// As a logit. The points of each frame are summed, and then the frames.
float odds_of_a_third(const Onsets& onsets) {
  if (onsets.frames.empty()) return -kThirdOdds;
  const std::vector<Layer>& layers = crowd_layers();
  const auto rectified = [&](int layer, const Table& inputs) -> Table {
    return through(layers[layer], inputs).cwiseMax(0.0f);
  };
  const Table points = rectified(1, rectified(0, onsets.cues));
  Table frames = Table::Zero(onsets.frames.back() + 1, points.cols());
  for (int i = 0; i < points.rows(); ++i) frames.row(onsets.frames[i]) += points.row(i);
  const Table all =
      rectified(2, frames / kUsualOnsets).colwise().sum() / (frames.rows() + kUnheardFrames);
  return through(layers[4], rectified(3, all))(0, 0);
}

Onsets onsets_in(const Pair& spectra) {
  const auto& [first, second] = spectra;
  const Eigen::ArrayXXf powers[] = {first.abs2() + kDigitalSilence,
                                    second.abs2() + kDigitalSilence};
  const Eigen::ArrayXXf logs[] = {powers[0].log(), powers[1].log()}, total = powers[0] + powers[1];
  const Eigen::ArrayXf usual[] = {powers[0].rowwise().mean().log(),
                                  powers[1].rowwise().mean().log()};
  const Eigen::ArrayXXcf cross = first * second.conjugate() * total.inverse();
  const Eigen::ArrayXf floors = Eigen::ArrayXf::NullaryExpr(kOnsetBins, [&](Eigen::Index k) {
    return quantile({total.row(k).begin(), total.row(k).end()}, kFloorShare);
  });

  Onsets onsets;
  std::vector<int> bins;
  Eigen::ArrayXcf sums = Eigen::ArrayXcf::Zero(kOnsetBins);
  Eigen::ArrayXf counts = Eigen::ArrayXf::Constant(kOnsetBins, 3);  // a few show no phase
  for (int t = 3; t + 2 < total.cols(); ++t) {
    for (int k = 2; k + 2 < kOnsetBins; ++k) {
      if (total(k, t) < std::max(kOnsetRise * total(k, t - 1), kOnsetOverFloor * floors[k]))
        continue;
      onsets.frames.push_back(t), bins.push_back(k);
      sums[k] += cross(k, t), ++counts[k];
    }
  }

  onsets.cues.resize(bins.size(), kOnsetCues);
  for (std::size_t i = 0; i < bins.size(); ++i) {
    const int k = bins[i], t = onsets.frames[i], louder = logs[1](k, t) > logs[0](k, t);
    const float level = logs[louder](k, t);
    float* cue = onsets.cues.row(i).data();
    for (const int n : {louder, 1 - louder}) {
      for (const auto& [up, later] : kAround) *cue++ = logs[n](k + up, t + later) - level;
      *cue++ = usual[n][k] - level;
    }
    *cue++ = std::log(floors[k]) - level;
    *cue++ = std::sqrt(static_cast<float>(k));
    const std::complex<float> others = (sums[k] - cross(k, t)) / counts[k];
    *cue++ = std::sqrt(std::norm(others));
    for (const auto like :
         {others, cross(k, t - 1), cross(k, t + 1), cross(k - 1, t) + cross(k + 1, t)})
      *cue++ = (cross(k, t) * std::conj(like)).real();
  }
  constexpr float kWidestCue = 12;
  onsets.cues = onsets.cues.cwiseMax(-kWidestCue).cwiseMin(kWidestCue);
  return onsets;
}

}  // namespace

Onsets describe_onsets(const Signals& pair, std::int64_t samples, int sample_rate,
                       Workers& workers) {
  const int length = onset_frame_length(sample_rate);
  Starts starts;
  for (std::int64_t start = 0; start + length <= samples; start += length / 2)
    starts.push_back(start);
  return onsets_in(analyse_pair(pair, samples, starts, length, workers));
}

bool hides_a_third(const Signals& pair, const Gate& gate, int sample_rate, Workers& workers) {
  // 2, 3 and 25 s. Most pairs are clear at a glance.
  constexpr std::size_t kFewestFrames = 64, kGlanceFrames = 96, kFullLookFrames = 768;
  constexpr float kSurelyTwo = -4;
  const int length = onset_frame_length(sample_rate);
  const Starts starts = sounding_frames(gate, length, length / 2);
  const auto odds_in_middle = [&](std::size_t most) {
    const std::size_t margin = (starts.size() - std::min(most, starts.size())) / 2;
    const Starts middle(starts.begin() + margin, starts.end() - margin);
    return odds_of_a_third(onsets_in(analyse_pair(pair, gate.samples(), middle, length, workers)));
  };
  return starts.size() >= kFewestFrames && odds_in_middle(kGlanceFrames) > kSurelyTwo &&
         odds_in_middle(kFullLookFrames) > kThirdOdds;
}

}  // namespace mbica::detail
