#include "input/recording.hpp"

#include <cmath>

#include "base/refusals.hpp"

namespace mbica::detail {
namespace {

constexpr std::int64_t kBlockSamples = Gate::kBlockSamples;
// Between these, the images fit in a float with room to spare.
constexpr float kLargestSample = 1e30f, kSmallestRange = 1e-30f;

using Samples = Eigen::Map<Eigen::ArrayXf>;

// (blocks x channels)
struct BlockLevels {
  Eigen::MatrixXd ranges, sums;
};

template <class Body>
void for_blocks(Chunk chunk, Body body) {
  const std::int64_t end = chunk.start + chunk.samples;
  for (std::int64_t at = chunk.start; at < end; at += kBlockSamples) {
    body(at / kBlockSamples, at, std::min(kBlockSamples, end - at));
  }
}

template <class Sample>
BlockLevels copy_and_measure(AudioView<const Sample> mixture, Recording& recording,
                             Workers& workers) {
  const std::int64_t blocks = ceil_div(recording.samples(), kBlockSamples);
  BlockLevels levels{{blocks, mixture.channels()}, {blocks, mixture.channels()}};
  recording.input_peaks.setZero(count_chunks(recording.samples()));
  for_chunks(recording.samples(), workers, [&](Chunk chunk) {
    float& peak = recording.input_peaks[chunk.index];
    for (int c = 0; c < mixture.channels(); ++c) {
      for_blocks(chunk, [&](auto block, auto start, auto count) {
        Samples values(recording.rows[c] + start, count);
        for (int i = 0; i < count; ++i) values[i] = static_cast<float>(mixture(start + i, c));
        const float high = values.maxCoeff(), low = values.minCoeff();
        levels.sums(block, c) = values.sum();
        levels.ranges(block, c) = high - low < kSmallestRange ? 0 : high - low;
        peak = std::max({peak, high, -low});
      });
    }
  });
  require(levels.sums.allFinite() && recording.input_peaks.maxCoeff() <= kLargestSample,
          Cause::kNotFinite, "the recording holds NaN, infinite or enormous samples (above ",
          kLargestSample, "); replace them, with zeros for example");
  return levels;
}

// Applies the offsets and levels. Returns the sounding blocks' covariance, in the caller's units.
Eigen::MatrixXd centre(Recording& recording, Workers& workers) {
  const int channels = recording.channels();
  std::vector<Eigen::MatrixXd> sums(count_chunks(recording.samples()),
                                    Eigen::MatrixXd::Zero(channels, channels));
  for_chunks(recording.samples(), workers, [&](Chunk chunk) {
    for_blocks(chunk, [&](auto block, auto start, auto count) {
      for (int i = 0; i < channels; ++i) {
        Samples values(recording.rows[i] + start, count);
        values = (values - static_cast<float>(recording.offsets[i])) *
                 static_cast<float>(1 / recording.levels[i]);
        for (int j = 0; j <= i && recording.gate.block_sounds(block); ++j) {
          sums[chunk.index](i, j) += (values * Samples(recording.rows[j] + start, count)).sum();
        }
      }
    });
  });
  for (std::size_t chunk = 1; chunk < sums.size(); ++chunk) sums[0] += sums[chunk];
  const Eigen::MatrixXd total = sums[0].selfadjointView<Eigen::Lower>();
  const auto units = recording.levels.matrix().asDiagonal();
  return units * total * units / static_cast<double>(recording.gate.sounding_samples());
}

void scale_to_unit_power(Recording& recording, const Eigen::VectorXd& powers, Workers& workers) {
  const Eigen::ArrayXd before = recording.levels;
  for (const int c : recording.usable()) recording.levels[c] = std::sqrt(powers[c]);
  recording.lows = recording.highs =
      Eigen::ArrayXXf::Zero(count_chunks(recording.samples()), recording.channels());
  for_chunks(recording.samples(), workers, [&](Chunk chunk) {
    for (const int c : recording.usable()) {
      Samples values(recording.rows[c] + chunk.start, chunk.samples);
      values *= static_cast<float>(before[c] / recording.levels[c]);
      recording.lows(chunk.index, c) = values.minCoeff();
      recording.highs(chunk.index, c) = values.maxCoeff();
    }
  });
}

}  // namespace

Signals Recording::usable_rows() const {
  Signals signals;
  for (const int channel : usable()) signals.push_back(rows[channel]);
  return signals;
}

Eigen::ArrayXf Recording::original(Chunk chunk, int channel) const {
  Eigen::ArrayXf values = Eigen::ArrayXf::Map(rows[channel] + chunk.start, chunk.samples);
  for (const Peak& peak : added_peaks[chunk.index * channels() + channel]) {
    values[peak.sample - chunk.start] -= peak.excess;
  }
  return static_cast<float>(offsets[channel]) + static_cast<float>(levels[channel]) * values;
}

template <class Sample>
Recording condition(AudioView<const Sample> mixture, Workers& workers) {
  require(!mixture.is_null(), Cause::kFormat, "the mixture is a null pointer");
  Recording recording;
  recording.rows = Rows<float>(mixture.channels(), mixture.samples());
  const BlockLevels blocks = copy_and_measure(mixture, recording, workers);
  recording.gate = Gate(blocks.ranges.rowwise().sum(), recording.samples());
  const auto sounding_samples = static_cast<double>(recording.gate.sounding_samples());
  require(sounding_samples > 0, Cause::kSilent,
          "the recording is silent; check the file and the microphones");

  std::vector<std::int64_t> sounding;
  for (std::int64_t block = 0; block < blocks.sums.rows(); ++block) {
    if (recording.gate.block_sounds(block)) sounding.push_back(block);
  }
  const auto all_channels = Eigen::seqN(0, mixture.channels());
  recording.offsets = blocks.sums(sounding, all_channels).colwise().sum() / sounding_samples;
  recording.levels = blocks.ranges.colwise().maxCoeff().cwiseMax(kSmallestRange);
  const Eigen::MatrixXd covariance = centre(recording, workers);
  recording.choice = choose_channels(covariance, blocks.ranges(sounding, all_channels));
  scale_to_unit_power(recording, covariance.diagonal(), workers);
  recording.added_peaks.resize(recording.lows.size());
  return recording;
}

template Recording condition(AudioView<const float>, Workers&);
template Recording condition(AudioView<const double>, Workers&);

}  // namespace mbica::detail
