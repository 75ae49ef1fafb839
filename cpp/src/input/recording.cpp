#include "input/recording.hpp"

#include <cmath>

#include "base/assignment.hpp"
#include "base/refusals.hpp"
#include "input/coherence.hpp"
#include "input/copying.hpp"
#include "input/processed.hpp"

namespace mbica::detail {
namespace {

constexpr std::int64_t kSliceSamples = Gate::kSliceSamples;
// Between these, the images fit in a float with room to spare.
constexpr float kLargestSample = 1e30f, kSmallestRange = 1e-30f;

using Samples = Eigen::Map<Eigen::ArrayXf>;

// (slices x channels)
struct SliceLevels {
  Eigen::MatrixXd ranges, sums;
};

template <class Body>
void for_slices(Chunk chunk, Body body) {
  const std::int64_t end = chunk.start + chunk.samples;
  for (std::int64_t at = chunk.start; at < end; at += kSliceSamples) {
    body(at / kSliceSamples, at, std::min(kSliceSamples, end - at));
  }
}

template <class Sample>
SliceLevels copy_and_measure(AudioView<const Sample> mixture, Recording& recording,
                             Workers& workers) {
  const std::int64_t slices = ceil_div(recording.samples(), kSliceSamples);
  SliceLevels levels{{slices, mixture.channels()}, {slices, mixture.channels()}};
  recording.input_peaks.setZero(count_chunks(recording.samples()));
  for_chunks(recording.samples(), workers, [&](Chunk chunk) {
    float& peak = recording.input_peaks[chunk.index];
    for (int c = 0; c < mixture.channels(); ++c) {
      for_slices(chunk, [&](auto slice, auto start, auto count) {
        Samples values(recording.rows[c] + start, count);
        copy_channel(mixture.part(start, count), c, values.data());
        const float high = values.maxCoeff(), low = values.minCoeff();
        levels.sums(slice, c) = values.sum();
        levels.ranges(slice, c) = high - low < kSmallestRange ? 0 : high - low;
        peak = std::max({peak, high, -low});
      });
    }
  });
  require(levels.sums.allFinite() && recording.input_peaks.maxCoeff() <= kLargestSample,
          Cause::kNotFinite, "the recording holds NaN, infinite or enormous samples (above ",
          kLargestSample, "); replace them, with zeros for example");
  return levels;
}

// The median of the slices' means, within what the quietest allow. A recorder's offset is there in
// the pauses too, and a talker's rumble is not.
double find_offset(const SliceLevels& levels, std::vector<std::int64_t> slices, int channel) {
  if (slices.empty()) return 0;
  const auto select = [&](const Eigen::MatrixXd& values, std::size_t nth, std::size_t count) {
    std::nth_element(slices.begin(), slices.begin() + nth, slices.begin() + count,
                     [&](auto a, auto b) {
                       return std::pair(values(a, channel), a) < std::pair(values(b, channel), b);
                     });
    return values(slices[nth], channel);
  };
  constexpr std::size_t kLeastSlices = 96;
  const std::size_t all = slices.size(), quiet = std::max(all / 10, std::min(all, kLeastSlices));
  const double median = select(levels.sums, all / 2, all);
  select(levels.ranges, quiet - 1, all);
  const double low = select(levels.sums, quiet / 4, quiet),
               high = select(levels.sums, quiet * 3 / 4, quiet);
  return std::clamp(median, low, high) / kSliceSamples;
}

// Applies the offsets and levels. Returns the sounding slices' covariance, in the caller's units.
Eigen::MatrixXd centre(Recording& recording, Workers& workers) {
  const int channels = recording.channels();
  std::vector<Eigen::MatrixXd> sums(count_chunks(recording.samples()),
                                    Eigen::MatrixXd::Zero(channels, channels));
  for_chunks(recording.samples(), workers, [&](Chunk chunk) {
    for_slices(chunk, [&](auto slice, auto start, auto count) {
      for (int i = 0; i < channels; ++i) {
        Samples values(recording.rows[i] + start, count);
        values = (values - static_cast<float>(recording.offsets[i])) *
                 static_cast<float>(1 / recording.levels[i]);
        for (int j = 0; j <= i && recording.gate.slice_sounds(slice); ++j) {
          sums[chunk.index](i, j) += (values * Samples(recording.rows[j] + start, count)).sum();
        }
      }
    });
  });
  for (std::size_t chunk = 1; chunk < sums.size(); ++chunk) sums[0] += sums[chunk];
  const Eigen::MatrixXd total = sums[0].selfadjointView<Eigen::Lower>();
  const auto units = recording.levels.matrix().asDiagonal();
  return units * total * units / std::max<double>(1, recording.gate.sounding_samples());
}

void scale_to_unit_power(Recording& recording, const Eigen::VectorXd& powers, Workers& workers) {
  const Eigen::ArrayXd before = recording.levels;
  recording.levels = (powers.array() > 0).select(powers.array().sqrt(), before);
  recording.lows = recording.highs =
      Eigen::ArrayXXf::Zero(count_chunks(recording.samples()), recording.channels());
  for_chunks(recording.samples(), workers, [&](Chunk chunk) {
    for (int c = 0; c < recording.channels(); ++c) {
      Samples values(recording.rows[c] + chunk.start, chunk.samples);
      values *= static_cast<float>(before[c] / recording.levels[c]);
      recording.lows(chunk.index, c) = values.minCoeff();
      recording.highs(chunk.index, c) = values.maxCoeff();
    }
  });
}

void measure_sharing(const Recording& recording, int sample_rate, const std::vector<Role>& roles,
                     ChannelEvidence& evidence, Workers& workers) {
  const std::vector<int> chosen = with_role(roles, Role::kMicrophone);
  std::vector<int> doubtful = doubtful_channels(evidence, roles);
  for (int& c : doubtful) c = index_of(c, chosen);
  const std::vector<bool> shares = find_sharing(
      recording.rows_of(chosen), doubtful,
      [&](int a, int b) { return are_one_feed(evidence, chosen[a], chosen[b]); }, recording.gate,
      sample_rate, workers);
  for (std::size_t i = 0; i < chosen.size(); ++i) {
    const int c = chosen[i];
    evidence.shares[c] = shares[i];
    evidence.changes[c] =
        !shares[i] && spectrum_changes(recording.rows[c], recording.gate, sample_rate, workers);
  }
}

}  // namespace

Signals Recording::rows_of(const std::vector<int>& chosen) const {
  Signals signals;
  for (const int channel : chosen) signals.push_back(rows[channel]);
  return signals;
}

void Recording::original(Chunk part, int channel, Eigen::ArrayXf& samples) const {
  const auto level = static_cast<float>(levels[channel]);
  samples = static_cast<float>(offsets[channel]) +
            level * Eigen::ArrayXf::Map(rows[channel] + part.start, part.samples);
  for (const auto& [row, echo] : echoes) {
    if (row == channel) samples += level * echo.segment(part.start, part.samples);
  }
  for (const Peak& peak : added_peaks[part.index * channels() + channel]) {
    const std::int64_t i = peak.sample - part.start;
    if (0 <= i && i < part.samples) samples[i] -= level * peak.excess;
  }
}

template <class Sample>
Recording condition(AudioView<const Sample> mixture, int sample_rate, std::vector<Role> roles,
                    Sharing sharing, Workers& workers) {
  require(!mixture.is_null(), Cause::kFormat, "the mixture is a null pointer");
  Recording recording;
  recording.rows = Rows<float>(mixture.channels(), mixture.samples(), workers.recycler());
  const SliceLevels slices = copy_and_measure(mixture, recording, workers);
  recording.gate = Gate(slices.ranges.rowwise().sum(), recording.samples());

  std::vector<std::int64_t> sounding;
  for (std::int64_t slice = 0; slice < slices.sums.rows(); ++slice) {
    if (recording.gate.slice_sounds(slice)) sounding.push_back(slice);
  }
  const auto all_channels = Eigen::seqN(0, mixture.channels());
  recording.offsets.resize(mixture.channels());
  recording.levels = slices.ranges.colwise().maxCoeff();
  for (int c = 0; c < mixture.channels(); ++c) {
    recording.offsets[c] = find_offset(slices, sounding, c);
    // A constant channel is all offset, to the last bit.
    if (recording.levels[c] == 0)
      recording.offsets[c] = recording.rows[c][0],
      recording.levels[c] = std::max(kSmallestRange, recording.input_peaks.maxCoeff());
  }
  ChannelEvidence evidence{centre(recording, workers), slices.ranges(sounding, all_channels),
                           std::vector<bool>(roles.size(), true), std::vector<bool>(roles.size())};
  scale_to_unit_power(recording, evidence.covariance.diagonal(), workers);
  if (sharing == Sharing::kMeasured && !sounding.empty())
    measure_sharing(recording, sample_rate, roles, evidence, workers);
  recording.in_step = envelope_correlations(evidence);
  recording.choice = choose_channels(evidence, roles);
  if (sharing == Sharing::kMeasured) {
    const std::vector<int> processed =
        find_processed(recording, evidence.envelopes, sample_rate, workers);
    for (const int c : processed) roles[c] = Role::kMix;
    if (!processed.empty()) recording.choice = choose_channels(evidence, roles);
  }
  recording.added_peaks.resize(recording.lows.size());
  return recording;
}

template Recording condition(AudioView<const float>, int, std::vector<Role>, Sharing, Workers&);
template Recording condition(AudioView<const double>, int, std::vector<Role>, Sharing, Workers&);

}  // namespace mbica::detail
