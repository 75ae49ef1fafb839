#include "scene/voicing.hpp"

namespace mbica::detail {
namespace {

constexpr float kPi = 3.14159265f;
constexpr int kBands = 32, kCueBands = 24;
constexpr int kHarmonicBins = 160;  // up to 2.6 kHz
constexpr int kCombsPerPitch = 4;
constexpr float kLowestPitchHz = 65, kHighestPitchHz = 450;
constexpr float kHarmonicsHeard = 10;
constexpr float kFloorShare = 0.3f;  // of the noise floor, which lies above the noise's mean

float hertz(int bin) { return (kFirstBin + bin) / static_cast<float>(kListeningSeconds); }

Layer fixed_layer(Table weights) {
  const auto columns = weights.cols();
  return {std::move(weights), Eigen::RowVectorXf::Zero(columns)};
}

// Means over triangles that are even on the mel scale. Columns past `count` stay empty.
Layer mel_bands(int count) {
  const auto mel = [](int bin) { return std::log(700 + hertz(bin)); };
  Table weights = Table::Zero(kListenedBins, kBands);
  for (int bin = 0; bin < kListenedBins; ++bin) {
    const float band = (count - 1) * (mel(bin) - mel(0)) / (mel(kListenedBins) - mel(0));
    const int below = static_cast<int>(band);
    weights(bin, below) = below + 1 - band;
    weights(bin, below + 1) = band - below;
  }
  for (int band = 0; band < count; ++band) weights.col(band) /= weights.col(band).sum();
  return fixed_layer(weights);
}

Layer cosine_transform() {
  return fixed_layer(Table::NullaryExpr(kBands, kCepstra, [](Eigen::Index band, Eigen::Index k) {
    return std::cos(kPi * (k + 1) * (band + 0.5f) / kBands) / kBands;
  }));
}

Layer harmonic_combs() {
  Table combs(kHarmonicBins, kPitches * kCombsPerPitch);
  for (int k = 0; k < combs.cols(); ++k) {
    const float pitch_hz =
        kLowestPitchHz * std::pow(kHighestPitchHz / kLowestPitchHz, k / (combs.cols() - 1.0f));
    const Eigen::ArrayXf harmonics =
        Eigen::ArrayXf::LinSpaced(kHarmonicBins, hertz(0), hertz(kHarmonicBins - 1)) / pitch_hz;
    const Eigen::ArrayXf taper = (-(harmonics / kHarmonicsHeard).square()).exp().max(1e-6f),
                         teeth = (2 * kPi * harmonics).cos();
    combs.col(k) = taper * (teeth - (taper * teeth).sum() / taper.sum()) / taper.sum();
  }
  return fixed_layer(combs);
}

// The harmonics, without the formants.
Table ripples(const Table& levels) {
  constexpr int kReach = 8;
  Table found(levels.rows(), kHarmonicBins);
  for (int t = 0; t < levels.rows(); ++t) {
    Eigen::Array<float, 1, kHarmonicBins + 2 * kReach> padded;
    padded << levels.row(t).head<kReach>().reverse(), levels.row(t).head<kHarmonicBins + kReach>();
    Eigen::Array<float, 1, kHarmonicBins> sum = padded.head<kHarmonicBins>();
    for (int d = 1; d <= 2 * kReach; ++d) sum += padded.segment<kHarmonicBins>(d);
    found.row(t) = padded.segment<kHarmonicBins>(kReach) - sum / (2 * kReach + 1);
  }
  return found;
}

}  // namespace

FrameSounds describe_frames(const Table& powers, const Eigen::RowVectorXf& noise_floor) {
  static const Layer bands = mel_bands(kBands), cue_bands = mel_bands(kCueBands),
                     transform = cosine_transform(), combs = harmonic_combs();
  const auto frames = powers.rows();
  const Eigen::Array<float, 1, kListenedBins> noise = kFloorShare * noise_floor;
  const Table audible = powers.array().rowwise() + noise;
  const Table levels = (audible.array().rowwise() * noise.inverse()).log();
  const Table ripple = ripples(levels), combed = combs(ripple);
  // 70 dB below the loudest band there is only what a codec or a filter left.
  const auto logarithms = [](const Table& values) -> Table {
    return (values.array().colwise() + 1e-7f * values.rowwise().maxCoeff().array()).log();
  };

  FrameSounds sounds{Table(frames, 2 * kCueBands + kPitches + 4),
                     transform(logarithms(bands(audible))), Table(frames, kPitches)};
  for (int k = 0; k < kPitches; ++k)
    sounds.pitches.col(k) =
        combed.middleCols(k * kCombsPerPitch, kCombsPerPitch).rowwise().maxCoeff();
  const Table shape = logarithms(cue_bands(audible).leftCols(kCueBands));
  const auto likeness_to_before = [&](int lag) {
    Eigen::VectorXf likeness = Eigen::VectorXf::Zero(frames);
    const auto later = std::max<Eigen::Index>(0, frames - lag);
    likeness.tail(later) =
        ripple.bottomRows(later).cwiseProduct(ripple.topRows(later)).rowwise().mean();
    return likeness;
  };
  sounds.cues << cue_bands(levels).leftCols(kCueBands), shape.colwise() - shape.rowwise().mean(),
      sounds.pitches, combed.rowwise().maxCoeff(), likeness_to_before(0), likeness_to_before(1),
      likeness_to_before(3);
  return sounds;
}

// A stack of convolutions in time, each reaching twice as far as the last.
Eigen::ArrayXf find_voicing(const Table& cues) {
  const std::vector<Layer>& layers = voicing_layers();
  const auto frames = cues.rows();
  Table state = rectified(layers.front()(cues));
  for (std::size_t first = 1, reach = 1; first + 1 < layers.size(); first += 3, reach *= 2) {
    Table padded = Table::Zero(frames + 2 * reach, state.cols());
    padded.middleRows(reach, frames) = state;
    Table change = layers[first + 1](state);
    layers[first].add(padded.data(), change);
    layers[first + 2].add(&padded(2 * reach, 0), change);
    state += rectified(std::move(change));
  }
  return probabilities(layers.back()(state).col(0));
}

}  // namespace mbica::detail
