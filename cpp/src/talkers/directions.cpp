#include "talkers/directions.hpp"

#include "bins/whitening.hpp"
#include "dsp/stft.hpp"

namespace mbica::detail {
namespace {

constexpr double kLowestHz = 150, kHighestHz = 6150;
constexpr int kPooledBins = 2;            // a harmonic moves between neighbouring bins
constexpr int kLowGroups = 2;             // of 16 bands: up to 2 kHz
constexpr float kHalfEvidence = 1;        // a band counts half with this much weight in it
constexpr float kSilentPower = 1e-9f;     // signals arrive near unit power
constexpr double kWhiteningFloor = 1e-3;  // against the mean eigenvalue

// Of the blocks' sum, so that differences between close microphones count as much as wide ones'.
void find_common_whitener(const std::vector<const BlockDirections*>& blocks, int group,
                          int channels, Lanes* whitener) {
  const int entries = channels * channels;
  std::vector<DoubleLanes> total(entries);
  const auto at = [&](int entry) {
    return Eigen::Array<double, kLanes, 1>::Map(total[entry].lane);
  };
  for (const BlockDirections* block : blocks) {
    for (int i = 0; i < entries; ++i)
      at(i) += array_of(block->sums[group * entries + i]).cast<double>();
  }
  Eigen::Array<double, kLanes, 1> floor =
      Eigen::Array<double, kLanes, 1>::Constant(kWhiteningFloor);
  for (int m = 0; m < channels; ++m) floor += at(m * (channels + 1)) * (kWhiteningFloor / channels);
  for (int m = 0; m < channels; ++m) at(m * (channels + 1)) += floor;
  std::vector<Lanes> colouring(2 * entries);
  find_whitener(total.data(), channels, channels, whitener, colouring.data());
}

BlockDirections narrow(const BlockDirections& block, int channels, const std::vector<int>& kept) {
  BlockDirections narrowed;
  for (std::size_t first = 0; first < block.sums.size(); first += channels * channels) {
    for (const int i : kept) {
      for (const int j : kept) narrowed.sums.push_back(block.sums[first + i * channels + j]);
    }
  }
  return narrowed;
}

Eigen::MatrixXf gram_matrix(const Rows<Lanes>& rows, int count) {
  const auto columns = Eigen::MatrixXf::Map(rows[0]->lane, rows.length() * kLanes, count);
  Eigen::MatrixXf gram = Eigen::MatrixXf::Zero(count, count);
  gram.selfadjointView<Eigen::Lower>().rankUpdate(columns.transpose());
  return gram.selfadjointView<Eigen::Lower>();
}

}  // namespace

std::vector<int> direction_channels(const std::vector<int>& channels) {
  const std::size_t count = std::min(channels.size(), kMostDirectionChannels);
  std::vector<int> chosen;
  for (std::size_t i = 0; i < count; ++i) chosen.push_back(channels[i * channels.size() / count]);
  return chosen;
}

int block_samples(int sample_rate) {
  return fft_length(kBlockFrameSeconds * sample_rate) / 2 * kBlockFrames;
}

std::vector<BlockDirections> measure_directions(const Signals& signals, const Eigen::ArrayXf& gains,
                                                std::int64_t samples, int sample_rate,
                                                Workers& workers) {
  const Kernels& kernels = choose_kernels();
  const int length = fft_length(kBlockFrameSeconds * sample_rate),
            channels = static_cast<int>(signals.size());
  const int blocks = static_cast<int>(samples / block_samples(sample_rate)),
            entries = channels * channels;
  const int first_bin = static_cast<int>(kLowestHz * length / sample_rate);
  const int end_bin = std::min(length / 2, static_cast<int>(kHighestHz * length / sample_rate));
  const int groups = (end_bin - first_bin) / (kPooledBins * kLanes), bands = kPooledBins * groups;
  Starts starts;
  for (int t = 0; t < blocks * kBlockFrames; ++t)
    starts.push_back(std::int64_t{t} * length / 2 - length / 4);

  Rows<Lanes> spectra(bands, starts.size() * 2 * channels);
  const bool scaled = (gains != 1).any();
  Stft(signals, samples, Window::kSine, length, length / 2, workers)
      .visit(starts, [&](int t, Frame frame, int) {
        Lanes* first = spectra[0] + t * 2 * channels;
        kernels.split_bands(floats(Frame{frame.first + first_bin, frame.stride}), channels, bands,
                            spectra.length(), first);
        for (int i = 0; scaled && i < bands * 2 * channels; ++i) {
          array_of(first[i / (2 * channels) * spectra.length() + i % (2 * channels)]) *=
              gains[i / 2 % channels];
        }
      });

  std::vector<BlockDirections> found(blocks, {std::vector<Lanes>(groups * entries), 0, ~0u,
                                              Eigen::ArrayXf::Zero(groups * kLanes)});
  Rows<Lanes> powers(workers.count(), starts.size()), sums(workers.count(), blocks * entries);
  workers.run({groups, [&](int group, int worker) {
                 for (int half = 0; half < kPooledBins; ++half) {
                   kernels.onset_directions(spectra[kPooledBins * group + half], channels, blocks,
                                            kBlockFrames, powers[worker], sums[worker]);
                   const auto pool = [&](const LaneArray& bins, float* pooled) {
                     for (int l = 0; l < kLanes; ++l)
                       pooled[(half * kLanes + l) / kPooledBins] += bins[l];
                   };
                   for (int b = 0; b < blocks; ++b) {
                     for (int i = 0; i < entries; ++i)
                       pool(array_of(sums[worker][b * entries + i]),
                            found[b].sums[group * entries + i].lane);
                     LaneArray power = LaneArray::Constant(kSilentPower);
                     for (int t = 0; t < kBlockFrames; ++t)
                       power += array_of(powers[worker][b * kBlockFrames + t]);
                     pool(power, &found[b].spectrum[group * kLanes]);
                   }
                 }
               }});
  for (BlockDirections& block : found) {
    block.spectrum = block.spectrum.log();
    for (int i = 0; i < groups * channels; ++i) {
      block.evidence +=
          array_of(block.sums[i / channels * entries + i % channels * (channels + 1)]).sum();
    }
  }
  return found;
}

Likeness compare_directions(const std::vector<const BlockDirections*>& blocks, int channels,
                            Band band) {
  std::vector<int> live;
  for (int m = 0; m < channels; ++m) {
    if (std::all_of(blocks.begin(), blocks.end(),
                    [&](auto* block) { return block->live >> m & 1; }))
      live.push_back(m);
  }
  if (live.size() >= 2 && static_cast<int>(live.size()) < channels) {
    std::vector<BlockDirections> narrowed;
    std::vector<const BlockDirections*> pointers;
    for (const BlockDirections* block : blocks) narrowed.push_back(narrow(*block, channels, live));
    for (const BlockDirections& block : narrowed) pointers.push_back(&block);
    return compare_directions(pointers, static_cast<int>(live.size()), band);
  }
  const Kernels& kernels = choose_kernels();
  const int count = static_cast<int>(blocks.size()), entries = channels * channels;
  const int groups =
      band == Band::kLow ? kLowGroups : static_cast<int>(blocks.front()->sums.size()) / entries;
  Rows<Lanes> features(count, groups * entries), weights(count, groups);
  std::vector<Lanes> whitener(2 * entries);
  for (int group = 0; group < groups; ++group) {
    find_common_whitener(blocks, group, channels, whitener.data());
    for (int b = 0; b < count; ++b) {
      kernels.direction_features(&blocks[b]->sums[group * entries], channels, whitener.data(),
                                 kHalfEvidence, features[b] + group * entries, weights[b] + group);
    }
  }
  return {gram_matrix(features, count), gram_matrix(weights, count)};
}

}  // namespace mbica::detail
