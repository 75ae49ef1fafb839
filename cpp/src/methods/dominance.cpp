#include "methods/dominance.hpp"

#include <Eigen/Core>
#include <algorithm>

#include "base/assignment.hpp"
#include "base/floors.hpp"
#include "base/quantile.hpp"
#include "kernels/kernels.hpp"

namespace mbica::detail {
namespace {

// Talkers lie near 0.4, noise near 0.03, and echoes in a hall at 0.13 to 0.25.
constexpr float kLeastExpected = 0.1f, kLeastInCrowd = 0.16f, kLeastAlone = 0.36f;
constexpr double kDominantFromHz = 200, kDominantToHz = 5000;
constexpr int kBinsLookedAt = 192;
constexpr float kOnsetOverNoise = 3.5f;
// A weak output must dominate for longer than a click would. Frames overlap four times.
constexpr float kWeakShare = 0.02f;
constexpr int kClickFrames = 3;
constexpr int kOnsetFrames = 2, kEndFrames = 3;

// (frames x outputs), summed over the channels of each image.
void image_powers(const Spectra& spectra, const Matrices& matrices, int bin,
                  Eigen::ArrayXXf& powers) {
  using Strides = Eigen::Stride<Eigen::Dynamic, Eigen::Dynamic>;
  const Eigen::MatrixXcf x = Eigen::MatrixXcf::Map(
      spectra.data + bin * spectra.bin_stride, spectra.frames, spectra.channels,
      Strides(spectra.channel_stride, spectra.frame_stride));
  const auto matrix = [&](const auto& data) {
    return Eigen::MatrixXcf::Map(&data[bin], matrices.channels, matrices.sources,
                                 Strides(matrices.channels * matrices.bins, matrices.bins));
  };
  const Eigen::MatrixXcf filters =
      matrix(matrices.demixing_data) * matrix(matrices.mixing_data).colwise().norm().asDiagonal();
  powers = x.lazyProduct(filters).array().abs2();
}

std::vector<float> measure_dominance(const Spectra& spectra, const Matrices& matrices,
                                     int sample_rate) {
  const double bins_per_hz = 2.0 * (spectra.bins - 1) / sample_rate;
  const int first = static_cast<int>(kDominantFromHz * bins_per_hz);
  const int last = std::min(spectra.bins - 1, static_cast<int>(kDominantToHz * bins_per_hz));
  Eigen::ArrayXXf shares = Eigen::ArrayXXf::Zero(spectra.frames, matrices.sources), powers;
  Eigen::ArrayXf evidence = Eigen::ArrayXf::Zero(spectra.frames), total, weight, fresh;
  Eigen::ArrayXf energies = Eigen::ArrayXf::Zero(matrices.sources);
  const int later = std::max(0, spectra.frames - kOnsetFrames);
  for (int bin = first; bin <= last; bin += 1 + (last - first) / kBinsLookedAt) {
    image_powers(spectra, matrices, bin, powers);
    total = powers.rowwise().sum() + kNearZero;
    weight = (1 - kOnsetOverNoise * quantile({total.begin(), total.end()}, kFloorShare) / total)
                 .max(0.0f);
    for (int n = 0; n < matrices.sources; ++n) {
      const auto own = powers.col(n);
      fresh = own - kOnsetOverNoise * quantile({own.begin(), own.end()}, kFloorShare);
      fresh.tail(later) -= own.head(later);
      energies[n] += fresh.max(0.0f).sum();
      shares.col(n) += (fresh.max(0.0f) / total).square() * weight;
    }
    evidence += weight;
  }
  // A frame with few bins above the noise proves little.
  shares.colwise() /= evidence + 0.5f * evidence.mean() + kNearZero;
  std::vector<float> dominance;
  // At the ends, a frame is cut off, and all that it holds is new.
  const int ends = std::min(kEndFrames, spectra.frames / 8);
  for (int n = 0; n < matrices.sources; ++n) {
    Eigen::ArrayXf sorted = shares.col(n).segment(ends, spectra.frames - 2 * ends);
    const bool weak = energies[n] < kWeakShare * energies.maxCoeff();
    const auto nth = sorted.begin() + (weak ? std::min(kClickFrames, spectra.frames / 16) : 0);
    std::nth_element(sorted.begin(), nth, sorted.end(), std::greater());
    dominance.push_back(*nth);
  }
  return dominance;
}

}  // namespace

std::vector<int> dominant_outputs(const Spectra& spectra, const Matrices& matrices, int sample_rate,
                                  CountRange count) {
  const std::vector<float> dominance = measure_dominance(spectra, matrices, sample_rate);
  std::vector<int> outputs = count_up(dominance.size());
  std::stable_sort(outputs.begin(), outputs.end(),
                   [&](int a, int b) { return dominance[a] > dominance[b]; });
  const float doubt = 1 - count.crowded;
  int clear = 1;
  for (; clear < static_cast<int>(outputs.size()); ++clear) {
    const float in_crowd = clear < count.expected ? kLeastExpected : kLeastInCrowd;
    if (dominance[outputs[clear]] <= in_crowd + doubt * doubt * (kLeastAlone - in_crowd)) break;
  }
  outputs.resize(std::clamp(clear, count.least, count.most));
  return outputs;
}

}  // namespace mbica::detail
