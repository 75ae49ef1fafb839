#include "scene/voicing.hpp"

namespace mbica::detail {
namespace {

constexpr float kPi = 3.14159265f;
constexpr int kBands = 32, kCueBands = 24;
constexpr int kHarmonicBins = 160;  // up to 2.6 kHz
constexpr int kCombsPerPitch = 4;
constexpr int kPieceFrames = 32;  // described at once
constexpr float kLowestPitchHz = 65, kHighestPitchHz = 450;
constexpr float kHarmonicsHeard = 10;
constexpr float kNoiseOverFloor = 0.3f;  // of the noise floor, which lies above the noise's mean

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

enum Transform { kMelBands, kCueMelBands, kCosines, kCombs };

const std::vector<Layer>& transforms() {
  static const std::vector<Layer> layers{mel_bands(kBands), mel_bands(kCueBands),
                                         cosine_transform(), harmonic_combs()};
  return layers;
}

// The harmonics, without the formants.
Eigen::Array<float, 1, kHarmonicBins> ripple_of(const ListenedPowers& levels) {
  constexpr int kReach = 8;
  Eigen::Array<float, 1, kHarmonicBins + 2 * kReach> padded;
  padded << levels.head<kReach>().reverse(), levels.head<kHarmonicBins + kReach>();
  Eigen::Array<float, 1, kHarmonicBins> sum = padded.head<kHarmonicBins>();
  for (int d = 1; d <= 2 * kReach; ++d) sum += padded.segment<kHarmonicBins>(d);
  return padded.segment<kHarmonicBins>(kReach) - sum / (2 * kReach + 1);
}

// 70 dB below the loudest band there is only what a codec or a filter left.
void take_logarithms(TableView bands) {
  for (int t = 0; t < bands.rows(); ++t)
    bands.row(t) = (bands.row(t).array() + 1e-7f * bands.row(t).maxCoeff()).log();
}

// Of the last convolution. Each reaches twice as far as the one before.
int longest_reach(const std::vector<Layer>& layers) { return 1 << (layers.size() / 3 - 1); }

}  // namespace

FrameSounds::FrameSounds(int frames)
    : kernels_(choose_kernels()),
      layers_(voicing_layers()),
      transforms_(transforms()),
      ripples_(Table::Zero(frames, kHarmonicBins)),
      cues_(Table::Zero(frames, 2 * kCueBands + kPitches + 4)),
      cepstra_(Table::Zero(frames, kCepstra)),
      pitches_(Table::Zero(frames, kPitches)),
      voicing_(Eigen::ArrayXf::Zero(frames)),
      audible_(kPieceFrames * kListenedBins),
      levels_(kPieceFrames * kListenedBins),
      transformed_(kPieceFrames * kPitches * kCombsPerPitch),
      padded_((frames + 2 * longest_reach(layers_)) * layers_.front().outputs()),
      change_(frames * layers_.front().outputs()) {}

void FrameSounds::describe(int first, const Table& powers, const ListenedPowers& noise_floor) {
  for (int t = 0; t < powers.rows(); t += kPieceFrames) {
    describe_piece(first + t, &powers(t, 0), std::min<int>(kPieceFrames, powers.rows() - t),
                   kNoiseOverFloor * noise_floor);
  }
}

void FrameSounds::describe_piece(int first, const float* powers, int count,
                                 const ListenedPowers& noise) {
  TableView audible = audible_.table(count, kListenedBins),
            levels = levels_.table(count, kListenedBins);
  const auto transform = [&](Transform which, const float* rows) {
    const TableView found = transformed_.table(count, transforms_[which].outputs());
    transforms_[which].apply(kernels_, rows, found);
    return found;
  };
  auto cues = cues_.middleRows(first, count);
  for (int t = 0; t < count; ++t) {
    audible.row(t) = ListenedPowers::Map(powers + t * kListenedBins) + noise;
    levels.row(t) = (audible.row(t).array() / noise).log();
    ripples_.row(first + t) = ripple_of(levels.row(t));
  }
  cues.leftCols(kCueBands) = transform(kCueMelBands, levels.data()).leftCols(kCueBands);

  const TableView bands = transform(kMelBands, audible.data());
  take_logarithms(bands);
  transforms_[kCosines].apply(kernels_, bands.data(), {&cepstra_(first, 0), count, kCepstra});

  const TableView shape = transform(kCueMelBands, audible.data());
  take_logarithms(shape);
  for (int t = 0; t < count; ++t) {
    const auto own = shape.row(t).head<kCueBands>().array();
    cues.row(t).segment<kCueBands>(kCueBands) = own - own.mean();
  }

  const TableView combed = transform(kCombs, &ripples_(first, 0));
  for (int t = 0, frame = first; t < count; ++t, ++frame) {
    for (int k = 0; k < kPitches; ++k)
      pitches_(frame, k) = combed.row(t).segment<kCombsPerPitch>(k * kCombsPerPitch).maxCoeff();
    const auto likeness_to_before = [&](int lag) {
      return frame < lag ? 0 : ripples_.row(frame).dot(ripples_.row(frame - lag)) / kHarmonicBins;
    };
    cues.row(t).tail<kPitches + 4>() << pitches_.row(frame), combed.row(t).maxCoeff(),
        likeness_to_before(0), likeness_to_before(1), likeness_to_before(3);
  }
}

void FrameSounds::shift() {
  for (Table* rows : {&ripples_, &cues_, &cepstra_, &pitches_})
    std::copy(rows->data() + rows->cols(), rows->data() + rows->size(), rows->data());
}

void FrameSounds::clear() {
  for (Table* rows : {&ripples_, &cues_, &cepstra_, &pitches_}) rows->setZero();
  voicing_.setZero();
}

// A stack of convolutions in time, with zeros before and after the frames.
void FrameSounds::find_voicing(int first) {
  const int frames = static_cast<int>(cues_.rows()) - first, width = layers_.front().outputs(),
            margin = longest_reach(layers_);
  TableView padded = padded_.table(frames + 2 * margin, width);
  TableView state(&padded.setZero()(margin, 0), frames, width);
  const TableView change = change_.table(frames, width);
  layers_.front().apply(kernels_, &cues_(first, 0), state);
  rectify(state);
  for (std::size_t layer = 1, reach = 1; layer + 1 < layers_.size(); layer += 3, reach *= 2) {
    layers_[layer + 1].apply(kernels_, state.data(), change);
    layers_[layer].add(kernels_, &padded(margin - reach, 0), change);
    layers_[layer + 2].add(kernels_, &padded(margin + reach, 0), change);
    state += rectify(change);
  }
  const TableView logits = change_.table(frames, layers_.back().outputs());
  layers_.back().apply(kernels_, state.data(), logits);
  voicing_.tail(frames) = probabilities(logits.col(0));
}

}  // namespace mbica::detail
