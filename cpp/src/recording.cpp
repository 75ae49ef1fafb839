#include "recording.hpp"

#include <cmath>

#include "checks.hpp"

namespace mbica::detail {
namespace {

constexpr std::int64_t kBlockSamples = 256;
constexpr std::int64_t kChunkSamples = 64 * kBlockSamples;
constexpr double kSilentBlock = 3e-3;  // of the mean block's range: 50 dB down
constexpr double kBangBlock = 2.6;     // times the range that a tenth of the blocks exceed
// Between these, the images fit in a float with room to spare.
constexpr float kLargestSample = 1e30f, kSmallestRange = 1e-30f;

using Samples = Eigen::Map<Eigen::ArrayXf>;

template <class Body>
void for_blocks(std::int64_t start, int count, Body body) {
  for (std::int64_t at = start; at < start + count; at += kBlockSamples) {
    body(at / kBlockSamples, at, std::min(kBlockSamples, start + count - at));
  }
}

}  // namespace

template <class Sample>
Recording::Recording(AudioView<const Sample> mixture, Workers& workers)
    : rows_(mixture.channels(), mixture.samples()) {
  require(!mixture.is_null(), "the mixture is a null pointer");
  const Eigen::MatrixXd envelopes = find_sound(mixture, workers);
  const Eigen::MatrixXd covariance = centre(workers);
  choice_ = choose_channels(covariance, envelopes);
  require(usable().size() >= 2, "only one channel is usable: ", choice_.faults,
          ". That is a mono recording; separation needs at least two microphones");

  const Eigen::ArrayXd ranges = levels_;
  for (const int c : usable()) levels_[c] = std::sqrt(covariance(c, c));
  lows_ = highs_ = Eigen::ArrayXXf::Zero(chunks(), channels());
  peaks_.resize(lows_.size());
  for_chunks(workers, [&](int chunk, std::int64_t start, int count) {
    for (const int c : usable()) {
      Samples values(row(c) + start, count);
      values *= static_cast<float>(ranges[c] / levels_[c]);
      lows_(chunk, c) = values.minCoeff();
      highs_(chunk, c) = values.maxCoeff();
    }
  });
}

// A channel is clipped if it stays at its highest or lowest value for two samples in a row.
void Recording::declip(int sample_rate, Workers& workers) {
  for (const int c : usable()) {
    const float low = lows_.col(c).minCoeff(), high = highs_.col(c).maxCoeff();
    const auto reaches_limit = [&](int chunk) {
      return lows_(chunk, c) == low || highs_(chunk, c) == high;
    };
    const auto is_stuck = [&](float a, float b) { return a == b && (a == low || a == high); };
    std::atomic<bool> clipped{false};
    for_chunks(workers, [&](int chunk, std::int64_t start, int count) {
      const float *first = row(c) + start, *last = first + count;
      if (reaches_limit(chunk) && std::adjacent_find(first, last, is_stuck) != last) clipped = true;
    });
    if (!clipped) continue;
    for_chunks(workers, [&](int chunk, std::int64_t start, int count) {
      if (!reaches_limit(chunk)) return;
      peaks_[chunk * channels() + c] =
          find_lost_peaks(row(c), samples(), start, start + count, low, high, sample_rate);
    });
    for (int chunk = 0; chunk < chunks(); ++chunk) {
      for (const Peak& peak : added_peaks(chunk, c)) row(c)[peak.sample] += peak.excess;
    }
  }
}

// Copies the samples and finds the silent blocks, the offsets and, as first levels, the ranges.
// Returns the envelopes of the sounding blocks.
template <class Sample>
Eigen::MatrixXd Recording::find_sound(AudioView<const Sample> mixture, Workers& workers) {
  const std::int64_t blocks = ceil_div(samples(), kBlockSamples);
  Eigen::MatrixXd ranges(blocks, mixture.channels()), sums(blocks, mixture.channels());
  input_peaks_.setZero(chunks());
  for_chunks(workers, [&](int chunk, std::int64_t chunk_start, int chunk_count) {
    for (int c = 0; c < mixture.channels(); ++c) {
      for_blocks(chunk_start, chunk_count, [&](auto block, auto start, auto count) {
        Samples values(row(c) + start, count);
        for (int i = 0; i < count; ++i) values[i] = static_cast<float>(mixture(start + i, c));
        const float high = values.maxCoeff(), low = values.minCoeff();
        sums(block, c) = values.sum();
        require(std::isfinite(sums(block, c)) && std::max(high, -low) <= kLargestSample,
                "the recording holds NaN, infinite or enormous samples (above ", kLargestSample,
                "); replace them, with zeros for example");
        input_peaks_[chunk] = std::max({input_peaks_[chunk], high, -low});
        ranges(block, c) = high - low < kSmallestRange ? 0 : high - low;
      });
    }
  });

  const Eigen::VectorXd loudness = ranges.rowwise().sum();
  const double threshold = kSilentBlock * loudness.mean();
  require(threshold > 0, "the recording is silent; check the file and the microphones");
  std::vector<std::int64_t> kept;
  for (std::int64_t block = 0; block < blocks; ++block) {
    sounding_.push_back(loudness[block] > threshold);
    if (sounding_.back()) kept.push_back(block);
  }
  Eigen::VectorXd sorted = loudness(kept);
  const auto loud = sorted.begin() + sorted.size() * 9 / 10;
  std::nth_element(sorted.begin(), loud, sorted.end());
  for (const double range : loudness) banging_.push_back(range > kBangBlock * *loud);
  offsets_ = sums(kept, Eigen::seqN(0, sums.cols())).colwise().sum() /
             static_cast<double>(sounding_samples());
  levels_ = ranges.colwise().maxCoeff().cwiseMax(kSmallestRange);
  return ranges(kept, Eigen::seqN(0, ranges.cols()));
}

template Recording::Recording(AudioView<const float>, Workers&);
template Recording::Recording(AudioView<const double>, Workers&);

// Removes the offsets and divides by the ranges. Returns the covariance, in the caller's units.
Eigen::MatrixXd Recording::centre(Workers& workers) {
  std::vector<Eigen::MatrixXd> sums(chunks(), Eigen::MatrixXd::Zero(channels(), channels()));
  for_chunks(workers, [&](int chunk, std::int64_t chunk_start, int chunk_count) {
    for_blocks(chunk_start, chunk_count, [&](auto block, auto start, auto count) {
      for (int i = 0; i < channels(); ++i) {
        Samples values(row(i) + start, count);
        values = (values - static_cast<float>(offsets_[i])) * static_cast<float>(1 / levels_[i]);
        for (int j = 0; j <= i && sounding_[block]; ++j) {
          sums[chunk](i, j) += (values * Samples(row(j) + start, count)).sum();
        }
      }
    });
  });
  for (int chunk = 1; chunk < chunks(); ++chunk) sums[0] += sums[chunk];
  const Eigen::MatrixXd total = sums[0].selfadjointView<Eigen::Lower>();
  const auto units = levels_.matrix().asDiagonal();
  return units * total * units / static_cast<double>(sounding_samples());
}

Eigen::ArrayXf Recording::original(int chunk, int channel) const {
  const std::int64_t start = chunk * kChunkSamples;
  Eigen::ArrayXf values = Samples(row(channel) + start, std::min(kChunkSamples, samples() - start));
  for (const Peak& peak : added_peaks(chunk, channel)) values[peak.sample - start] -= peak.excess;
  return static_cast<float>(offset(channel)) + static_cast<float>(level(channel)) * values;
}

std::int64_t Recording::sounding_samples() const {
  const std::int64_t missing = sounding_.back() ? sounding_.size() * kBlockSamples - samples() : 0;
  return std::count(sounding_.begin(), sounding_.end(), true) * kBlockSamples - missing;
}

bool Recording::any(const std::vector<bool>& blocks, std::int64_t start, std::int64_t end) const {
  const auto first = blocks.begin() + std::max<std::int64_t>(start, 0) / kBlockSamples;
  const auto last = blocks.begin() + ceil_div(std::min(end, samples()), kBlockSamples);
  return std::find(first, last, true) != last;
}

int Recording::chunks() const { return static_cast<int>(ceil_div(samples(), kChunkSamples)); }

void Recording::for_chunks(Workers& workers,
                           const std::function<void(int, std::int64_t, int)>& body) const {
  workers.run({chunks(), [&](int chunk, int) {
                 const std::int64_t start = chunk * kChunkSamples;
                 body(chunk, start, static_cast<int>(std::min(kChunkSamples, samples() - start)));
               }});
}

}  // namespace mbica::detail
